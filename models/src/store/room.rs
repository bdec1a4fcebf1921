//! Whether the disk and the memory can hold a model, asked before the work that would find out the hard way.

use std::{os::unix::fs::MetadataExt, path::Path};

use rlimit::Resource;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::Error;
use crate::{Precision, WORKING_MEMORY};

/// Left free, so that the model does not take a disk's last byte.
const SPARE_BYTES: u64 = 1 << 20;

/// The prepared file's size, before the checkpoint is there to tell. Kev-4b's shards give these ratios.
pub(super) fn estimate_prepared(base_bytes: u64, precision: Precision) -> u64 {
    let ratio = match precision {
        Precision::Int8 => 0.52,
        Precision::Bf16 => 0.9,
        Precision::F32 => 1.67,
    };
    (base_bytes as f64 * ratio) as u64
}

/// `downloads` and `prepared` are each a folder and the bytes to be written there. They may share a disk.
pub(super) fn require_disk(downloads: (&Path, u64), prepared: (&Path, u64)) -> Result<(), Error> {
    let disk = |folder: &Path| folder.ancestors().find_map(|it| it.metadata().ok()).map(|it| it.dev());
    let shared = if disk(downloads.0) == disk(prepared.0) { prepared.1 } else { 0 };
    if downloads.1 > 0 {
        require_space(downloads.0, downloads.1.saturating_add(shared), u64::MAX, "HF_HOME")?;
    }
    let largest_file = Resource::FSIZE.get_soft().unwrap_or(u64::MAX);
    require_space(prepared.0, prepared.1, largest_file, "CLEAR_HEAD_HOME")
}

fn require_space(folder: &Path, needed: u64, limit: u64, variable: &'static str) -> Result<(), Error> {
    let free = folder.ancestors().find_map(|folder| fs4::available_space(folder).ok()).unwrap_or(u64::MAX);
    let available = free.saturating_sub(SPARE_BYTES).min(limit);
    if needed > available {
        return Err(Error::NoSpace { folder: folder.to_owned(), needed, available, variable });
    }
    Ok(())
}

/// Without enough memory the process would be killed, or read the weights from disk again for every claim.
pub(super) fn require_memory(prepared_bytes: u64) -> Result<(), Error> {
    let require = |needed: u64, available: u64, limit| {
        if needed > available { Err(Error::NoMemory { needed, available, limit }) } else { Ok(()) }
    };
    let mut system = System::new();
    system.refresh_memory();
    if system.total_memory() > 0 {
        // Up to a quarter of the file is the embedding table, of which few rows are ever read.
        let resident = prepared_bytes / 4 * 3 + WORKING_MEMORY;
        let total = system.cgroup_limits().map_or(system.total_memory(), |container| container.total_memory);
        require(resident, total, "the total here")?;
        // Elsewhere this figure leaves out what the system would compress or swap on demand.
        if cfg!(target_os = "linux") {
            require(WORKING_MEMORY, system.available_memory() + system.free_swap(), "what is free")?;
        }
    }
    for (resource, needed, limit) in [
        (Resource::AS, prepared_bytes.saturating_add(WORKING_MEMORY), "what `ulimit -v` leaves"),
        (Resource::DATA, WORKING_MEMORY, "what `ulimit -d` allows"),
    ] {
        if let Some(bytes) = resource.get_soft().ok().filter(|&bytes| bytes != rlimit::INFINITY) {
            let used = if resource == Resource::AS { address_space_in_use(&mut system) } else { 0 };
            require(needed, bytes.saturating_sub(used), limit)?;
        }
    }
    Ok(())
}

fn address_space_in_use(system: &mut System) -> u64 {
    let Ok(pid) = sysinfo::get_current_pid() else { return 0 };
    let memory = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    system.process(pid).map_or(0, sysinfo::Process::virtual_memory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downloads_and_the_prepared_file_add_up_on_one_disk() {
        let folder = tempfile::tempdir().unwrap();
        let (downloads, prepared) = (folder.path().join("not/yet"), folder.path().join("there"));
        let most = fs4::available_space(folder.path()).unwrap() / 10 * 7;
        assert!(require_disk((&downloads, most), (&prepared, 0)).is_ok());
        assert!(require_disk((&downloads, 0), (&prepared, most)).is_ok());
        let error = require_disk((&downloads, most), (&prepared, most)).unwrap_err();
        assert!(matches!(error, Error::NoSpace { needed, .. } if needed == 2 * most), "{error}");
    }

    #[test]
    fn a_model_larger_than_memory_is_refused() {
        assert!(matches!(require_memory(1 << 50), Err(Error::NoMemory { .. })));
    }
}
