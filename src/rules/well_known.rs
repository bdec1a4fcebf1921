//! Names of the common languages and platforms, which an agent knows without reading them.

use crate::claims::is_among;

/// Only names that look like a project's own are listed: two or more words run together, given without a module.
const NAMES: [&str; 7] = [
    // JavaScript and the browser.
    "setTimeout|setInterval|clearTimeout|clearInterval|setImmediate|queueMicrotask|requestAnimationFrame|parseInt|\
     parseFloat|toFixed|toString|valueOf|forEach|flatMap|indexOf|findIndex|startsWith|endsWith|toLowerCase|toUpperCase|\
     localeCompare|toISOString|hasOwnProperty|structuredClone|encodeURIComponent|decodeURIComponent|localStorage|\
     sessionStorage|addEventListener|removeEventListener|preventDefault|stopPropagation|querySelector|getElementById|\
     innerHTML|textContent|onClick|onChange|onSubmit|DOMContentLoaded|AbortController|ArrayBuffer|WebSocket|FormData|\
     WeakMap|BigInt|RegExp|IntersectionObserver|ResizeObserver|EventEmitter|devDependencies|peerDependencies|node_modules",
    // React, and the test frameworks.
    "useState|useEffect|useMemo|useCallback|useRef|useContext|useReducer|useLayoutEffect|setState|forwardRef|StrictMode|\
     className|beforeEach|afterEach|beforeAll|afterAll|toEqual|setUp|tearDown|assertEqual|MagicMock|tmp_path",
    // Python.
    "lru_cache|cached_property|OrderedDict|TypedDict|NamedTuple|DataFrame|ThreadPoolExecutor|default_factory|NoneType",
    // Rust.
    "HashMap|HashSet|BTreeMap|BTreeSet|VecDeque|RefCell|RwLock|OnceLock|LazyLock|PathBuf|PartialEq|PartialOrd|TryFrom|\
     FromStr|unwrap_or|unwrap_or_else|unwrap_or_default|and_then|map_err|filter_map|flat_map|into_iter|to_string|\
     to_owned|as_ref|as_str|is_empty|checked_add|checked_sub|checked_mul|saturating_add|saturating_sub|wrapping_add|\
     assert_eq|debug_assert|dead_code",
    // Go, the JVM and .NET.
    "WaitGroup|TestMain|ArrayList|StringBuilder|BigDecimal|ConcurrentHashMap|CompletableFuture|hashCode|HttpClient|\
     CancellationToken|DateTime",
    // Rails.
    "find_each|find_by|before_action|before_save|before_validation|after_commit|has_many|belongs_to|ActiveRecord",
    // The environment.
    "NODE_ENV|NODE_OPTIONS|RUST_LOG|RUST_BACKTRACE|CGO_ENABLED|JAVA_HOME|GITHUB_TOKEN|LC_ALL|NO_COLOR|HTTP_PROXY|\
     HTTPS_PROXY|LD_LIBRARY_PATH|XDG_CONFIG_HOME",
];

pub(super) fn is_listed(name: &str) -> bool {
    NAMES.iter().any(|names| is_among(name, names))
}

/// Runtimes and libraries raise these without their being written anywhere.
pub(super) fn is_error(name: &str) -> bool {
    ["Error", "Exception", "Warning"].iter().any(|ending| name.ends_with(ending))
}
