//! Passes a tool's progress on to the client.

use futures_util::FutureExt;
use futures_util::future::join;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;

use crate::{CancellationToken, Progress};

/// Sends `reports` on while `work` runs, and all of them before it ends.
pub(super) async fn with_progress<T>(
    work: impl Future<Output = T>,
    mut reports: mpsc::Receiver<Progress>,
    request: &RequestContext<RoleServer>,
) -> T {
    let finished = CancellationToken::new();
    let forward = async {
        let mut last = f64::NEG_INFINITY;
        loop {
            let report = match finished.run_until_cancelled(reports.recv()).await {
                Some(report) => report,
                None => {
                    // A tool that outlives its call may go on reporting.
                    reports.close();
                    reports.try_recv().ok()
                }
            };
            let (Some(report), Some(token)) = (report, request.meta.get_progress_token()) else { return };
            // The protocol demands that progress grows.
            if report.done.is_finite() && report.done > last {
                last = report.done;
                let mut notification = ProgressNotificationParam::new(token, report.done);
                notification.total = report.total.filter(|total| total.is_finite());
                notification.message = report.message;
                if request.peer.notify_progress(notification).await.is_err() {
                    return;
                }
            }
        }
    };
    join(work.inspect(|_| finished.cancel()), forward).await.0
}
