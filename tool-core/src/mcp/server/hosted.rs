//! An rmcp handler inside a [`Server`](super::Server), with its type erased.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

pub(super) type Request = RequestContext<RoleServer>;
pub(super) type Notice = NotificationContext<RoleServer>;
pub(super) type Page = Option<PaginatedRequestParams>;

/// Gives `$each` the signature of every method of `ServerHandler` that the hosted handler answers alone.
macro_rules! forwarded_methods {
    ($each:ident) => {
        $each! {
            ping(; request: Request) -> Result<(), ErrorData>;
            complete(params: CompleteRequestParams; request: Request) -> Result<CompleteResult, ErrorData>;
            set_level(params: SetLevelRequestParams; request: Request) -> Result<(), ErrorData>;
            get_prompt(params: GetPromptRequestParams; request: Request) -> Result<GetPromptResponse, ErrorData>;
            list_prompts(page: Page; request: Request) -> Result<ListPromptsResult, ErrorData>;
            list_resources(page: Page; request: Request) -> Result<ListResourcesResult, ErrorData>;
            list_resource_templates(page: Page; request: Request) -> Result<ListResourceTemplatesResult, ErrorData>;
            read_resource(params: ReadResourceRequestParams; request: Request) -> Result<ReadResourceResponse, ErrorData>;
            subscribe(params: SubscribeRequestParams; request: Request) -> Result<(), ErrorData>;
            unsubscribe(params: UnsubscribeRequestParams; request: Request) -> Result<(), ErrorData>;
            get_task(params: GetTaskParams; request: Request) -> Result<GetTaskResult, ErrorData>;
            update_task(params: UpdateTaskParams; request: Request) -> Result<(), ErrorData>;
            cancel_task(params: CancelTaskParams; request: Request) -> Result<(), ErrorData>;
            list_skills(page: Page; request: Request) -> Result<ListSkillsResult, ErrorData>;
            get_skill(params: GetSkillRequestParams; request: Request) -> Result<GetSkillResult, ErrorData>;
            read_resource_directory(params: ReadResourceDirectoryRequestParams; request: Request)
                -> Result<ReadResourceDirectoryResult, ErrorData>;
            on_custom_request(custom: CustomRequest; request: Request) -> Result<CustomResult, ErrorData>;
            on_progress(params: ProgressNotificationParam; notice: Notice) -> ();
            on_initialized(; notice: Notice) -> ();
            on_roots_list_changed(; notice: Notice) -> ();
            on_custom_notification(custom: CustomNotification; notice: Notice) -> ();
        }
    };
}
pub(super) use forwarded_methods;

/// Declares [`Hosted`], from the forwarded methods and those to which the server adds something.
macro_rules! declare_hosted {
    (@all $($method:ident($($name:ident: $type:ty)?; $context:ident: $kind:ty) -> $output:ty;)*) => {
        /// `ServerHandler`, in a form that can stand behind `dyn`.
        #[allow(deprecated, reason = "older clients still use logging and `resources/subscribe`")]
        pub(super) trait Hosted: Send + Sync {
            $(fn $method(&self, $($name: $type,)? $context: $kind) -> BoxFuture<'_, $output>;)*
            fn get_info(&self) -> ServerConfig;
            fn get_tool(&self, name: &str) -> Option<Tool>;
            fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]>;
            fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter>;
        }

        #[allow(deprecated, reason = "older clients still use logging and `resources/subscribe`")]
        impl<H: ServerHandler> Hosted for Erased<H> {
            $(fn $method(&self, $($name: $type,)? $context: $kind) -> BoxFuture<'_, $output> {
                Box::pin(self.0.$method($($name,)? $context))
            })*

            fn get_info(&self) -> ServerConfig {
                self.0.get_info()
            }

            fn get_tool(&self, name: &str) -> Option<Tool> {
                self.0.get_tool(name)
            }

            fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
                self.0.supported_protocol_versions()
            }

            fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
                self.0.accepted_subscription_filter(requested)
            }
        }
    };
    ($($forwarded:tt)*) => {
        declare_hosted! {
            @all
            $($forwarded)*
            initialize(params: InitializeRequestParams; request: Request) -> Result<InitializeResult, ErrorData>;
            discover(; request: Request) -> Result<DiscoverResult, ErrorData>;
            list_tools(page: Page; request: Request) -> Result<ListToolsResult, ErrorData>;
            call_tool(call: CallToolRequestParams; request: Request) -> Result<CallToolResponse, ErrorData>;
            listen(; subscription: SubscriptionContext) -> Result<(), ErrorData>;
            on_cancelled(params: CancelledNotificationParam; notice: Notice) -> ();
        }
    };
}

forwarded_methods!(declare_hosted);

struct Erased<H>(H);

/// Answers as rmcp does for a server that offers nothing.
struct NoHandler;

impl ServerHandler for NoHandler {}

pub(super) const NO_HANDLER: &dyn Hosted = &Erased(NoHandler);

/// Where each session gets its handler.
pub(super) struct HandlerSource {
    pub(super) make: Box<dyn Fn() -> Box<dyn Hosted> + Send + Sync>,
    /// The name and version of the first handler, so that a call to one of our tools need not make one.
    pub(super) identity: OnceLock<Implementation>,
}

impl HandlerSource {
    pub(super) fn new<H: ServerHandler>(make: impl Fn() -> H + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { make: Box::new(move || Box::new(Erased(make()))), identity: OnceLock::new() })
    }
}
