//! One request to a model, made again while the server is busy.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::{Response, StatusCode, Uri};

use super::endpoint::Target;

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Client {
    http: ureq::Agent,
    target: Arc<Target>,
}

impl Client {
    pub(super) fn new(target: Target, timeout: Duration) -> Self {
        // It fails only if there is a default already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the key to a server that the user did not name.
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local(&target.url)))
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(timeout.min(Duration::from_secs(86_400))));
        Self { http: config.build().into(), target: Arc::new(target) }
    }

    pub(super) async fn send(&self, request: Value) -> Result<Value, String> {
        let mut retries = 0;
        loop {
            let (client, body) = (self.clone(), request.to_string());
            let posted =
                tokio::task::spawn_blocking(move || client.post(body)).await.expect("ureq does not panic");
            let response =
                posted.map_err(|error| format!("{}: {error}", self.target.url.host().unwrap_or_default()))?;
            let status = response.status();
            if status.is_success() {
                return serde_json::from_str(response.body()).map_err(|_| self.describe(&response));
            }
            if retries == RETRIES || !(status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()) {
                return Err(self.describe(&response));
            }
            let wait = retry_after(&response).unwrap_or(FIRST_WAIT * (1 << retries));
            if wait > LONGEST_WAIT {
                return Err(format!(
                    "{} (it asks for a wait of {} s)",
                    self.describe(&response),
                    wait.as_secs()
                ));
            }
            eprintln!("[HTTP {}: trying again in {:.1} s]", status.as_u16(), wait.as_secs_f32());
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    fn post(&self, body: String) -> Result<Response<String>, ureq::Error> {
        let request = self.http.post(&self.target.url);
        let request =
            self.target.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let (head, mut body) = request.send(body)?.into_parts();
        Ok(Response::from_parts(head, String::from_utf8_lossy(&body.read_to_vec()?).into_owned()))
    }

    fn describe(&self, response: &Response<String>) -> String {
        let json: Value = serde_json::from_str(response.body()).unwrap_or_default();
        let message = json["error"]["message"].as_str().unwrap_or(response.body());
        // Some servers quote a key that they refuse.
        let message = self.target.key.iter().fold(message.to_owned(), |text, key| text.replace(key, "[key]"));
        format!("HTTP {}: {}", response.status().as_u16(), message.chars().take(300).collect::<String>())
    }
}

/// The header holds seconds or a date.
fn retry_after(response: &Response<String>) -> Option<Duration> {
    let text = response.headers().get("retry-after")?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}

/// A proxy cannot reach a model on this machine.
fn is_local(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
