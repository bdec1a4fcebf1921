//! A Model Context Protocol server. It lives as long as its client, so the model is loaded once.

mod draft;
mod tools;

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult, ErrorCode,
        Implementation, ListToolsResult, PaginatedRequestParams, RequestId, ServerCapabilities, ServerConfig, Tool,
    },
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::DEFAULT_MAX_LINE_LENGTH,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use self::tools::Tools;
use super::surrogates;
use crate::settings::Settings;

const UNREADABLE: &str = "clear-head/unreadable";

struct Server {
    catalogue: Vec<Tool>,
    tools: Arc<Tools>,
}

/// Serves on standard input and output until the client hangs up.
pub fn serve(settings: Settings) -> anyhow::Result<()> {
    let catalogue = serde_json::from_str(include_str!("tools.json"))?;
    let server = Server { catalogue, tools: Arc::new(Tools::new(settings)) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        match server.serve((mended_stdin(), tokio::io::stdout())).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // Nobody is left to read what the judge may still be working on.
    runtime.shutdown_background();
    result
}

/// A message that rmcp cannot parse gets no reply, so its sender would wait for ever.
fn mended_stdin() -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let (mut stdin, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
        while (&mut stdin).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await? > 0 {
            let text = String::from_utf8_lossy(&line);
            let message = surrogates::mend(&text);
            writer.write_all(stand_in_for(&message).as_deref().unwrap_or(&message).as_bytes()).await?;
            line.clear();
        }
        // The last message may lack its line break.
        writer.write_all(b"\n").await
    });
    reader
}

/// For a request that is JSON but past the parser's limits, as on nesting: one that will be refused with the cause.
fn stand_in_for(message: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Head {
        id: RequestId,
        #[serde(rename = "method")]
        _method: String,
    }
    let cause = serde_json::from_str::<Value>(message).err()?.to_string();
    let Head { id, .. } = serde_json::from_str(message).ok()?;
    Some(json!({"jsonrpc": "2.0", "id": id, "method": UNREADABLE, "params": {"cause": cause}}).to_string() + "\n")
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match request.params.as_ref().and_then(|params| params["cause"].as_str()) {
            Some(cause) if request.method == UNREADABLE => {
                ErrorData::invalid_request(format!("cannot read the request: {cause}"), None)
            }
            _ => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None),
        })
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.catalogue.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.catalogue.iter().find(|tool| tool.name == call.name).cloned() else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", call.name), None));
        };
        let tools = Arc::clone(&self.tools);
        let outcome = tokio::task::spawn_blocking(move || tools.call(&tool, call.arguments.unwrap_or_default())).await;
        let result = match outcome.map_err(|panic| ErrorData::internal_error(panic.to_string(), None))? {
            Ok(value) => CallToolResult::structured(value),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        };
        Ok(result.into())
    }
}
