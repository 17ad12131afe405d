//! Serves the tenants named on the command line: `backend TOKEN=TENANT..`. Its data is in `backend.db`.

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pair = |word: String| word.split_once('=').map(|(token, tenant)| (token.into(), tenant.into()));
    let tenants = std::env::args().skip(1).map(pair).collect::<Option<_>>().ok_or("expected TOKEN=TENANT")?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, backend::router("sqlite://backend.db", tenants).await?).await?)
}
