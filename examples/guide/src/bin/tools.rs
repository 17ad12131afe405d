#[tokio::main]
async fn main() -> Result<std::process::ExitCode, tool_core::BuildError> {
    Ok(tool_core::cli::run(shop::registry()?).await)
}
