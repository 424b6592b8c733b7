//! An rmcp server on standard input and output, whose tool takes arguments parsed by callpact.

use callpact::Typed;
use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Forecast {
    cities: Vec<String>,
    #[schemars(range(min = 1, max = 14))]
    days: Option<u8>,
}

struct Weather {
    forecast: Typed<Forecast>,
}

#[tool_router]
impl Weather {
    // The handler takes the arguments unchecked: `Parameters<Forecast>` would lose a repairable call.
    #[tool(description = "The weather ahead", input_schema = schema_for_type::<Forecast>())]
    fn forecast(&self, arguments: JsonObject) -> CallToolResult {
        let call = match self.forecast.parse(&serde_json::Value::Object(arguments).to_string()) {
            Ok(call) => call,
            Err(refusal) => return CallToolResult::error(vec![ContentBlock::text(refusal.feedback())]),
        };
        let Forecast { cities, days } = &call.value;
        let answer = format!("{} day(s) of sun in {}", days.unwrap_or(1), cities.join(" and "));
        CallToolResult::success([answer].into_iter().chain(call.notice()).map(ContentBlock::text).collect())
    }
}

#[tool_handler]
impl ServerHandler for Weather {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Weather { forecast: Typed::new()? }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
