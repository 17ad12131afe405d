//! rmcp's own client, on each version and transport.

#![allow(deprecated, reason = "the older versions have logging")]

use std::sync::{Arc, Mutex};

use rmcp::model::*;
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tool_core::mcp::Server;

use crate::client::{NEWEST, VERSIONS};
use crate::servers::{soon, start};

pub fn from_json<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub version: &'static str,
    pub transport: Transport,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    /// The one that stdio has.
    Lines,
    Http,
    /// One of rmcp's own.
    Foreign,
}

pub fn ways() -> impl Iterator<Item = Way> {
    let transports = [Transport::Lines, Transport::Http, Transport::Foreign];
    VERSIONS.into_iter().flat_map(move |version| transports.map(|transport| Way { version, transport }))
}

/// What the client has been sent, and how its user answers.
#[derive(Default)]
pub struct Desk {
    pub tools_changed: Notify,
    pub resource_updated: Notify,
    pub logged: Notify,
    pub forms: Mutex<Vec<Value>>,
    /// One `ElicitResult` for each form, in order.
    pub answers: Mutex<Vec<Value>>,
}

pub struct Host {
    version: &'static str,
    pub desk: Arc<Desk>,
}

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        let info = json!({"name": "test", "version": "1"});
        from_json(
            json!({"protocolVersion": self.version, "capabilities": {"elicitation": {}}, "clientInfo": info}),
        )
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.desk.forms.lock().unwrap().push(json!(form));
        Ok(from_json(self.desk.answers.lock().unwrap().remove(0)))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.desk.tools_changed.notify_one();
    }

    async fn on_resource_updated(
        &self,
        _: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.desk.resource_updated.notify_one();
    }

    async fn on_logging_message(
        &self,
        _: LoggingMessageNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.desk.logged.notify_one();
    }
}

pub type Sdk = RunningService<RoleClient, Host>;

impl Way {
    pub fn has_sessions(self) -> bool {
        self.transport != Transport::Http || self.version != NEWEST
    }

    /// `N` clients of one server.
    pub async fn connect<const N: usize>(self, server: &Server) -> [Sdk; N] {
        // Captured, and so shown only if the test fails.
        eprintln!("connecting {self:?}");
        let url = start(server.clone().http()).await;
        let mut clients = Vec::new();
        for _ in 0..N {
            let host = Host { version: self.version, desk: Arc::default() };
            let lifecycle = match self.version {
                NEWEST => {
                    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
                }
                _ => ClientLifecycleMode::Initialize,
            };
            let client = if self.transport == Transport::Http {
                let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
                let config =
                    rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig::with_uri(
                        &*url,
                    );
                soon(host.serve_with_lifecycle(
                    StreamableHttpClientTransport::with_client(http, config),
                    lifecycle,
                ))
                .await
            } else {
                let ((near, far), server) = (tokio::io::duplex(1 << 16), server.clone());
                if self.transport == Transport::Lines {
                    let (reader, writer) = tokio::io::split(far);
                    tokio::spawn(server.serve_on(reader, writer));
                } else {
                    tokio::spawn(async move { server.serve(far).await.unwrap().waiting().await });
                }
                soon(host.serve_with_lifecycle(near, lifecycle)).await
            };
            clients.push(client.unwrap());
        }
        clients.try_into().ok().unwrap()
    }
}

/// The result, as it is on the wire.
pub async fn call(client: &Sdk, name: &str, arguments: Value) -> Value {
    json!(soon(client.call_tool(from_json(json!({"name": name, "arguments": arguments})))).await.unwrap())
}

pub async fn tool_names(client: &Sdk) -> Vec<String> {
    soon(client.list_all_tools()).await.unwrap().into_iter().map(|tool| tool.name.into_owned()).collect()
}
