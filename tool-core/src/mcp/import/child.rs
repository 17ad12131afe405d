//! A server in a child process.

use std::collections::HashSet;
use std::io;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rmcp::transport::child_process::process_wrap::tokio::{self as wrap, ChildWrapper, CommandWrap};

use super::pipes::Pipes;

/// The variables that a child inherits: those that the official SDKs pass on, the locale and the temporary folder.
const HARMLESS: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "COMSPEC",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"]
};

/// How long a child gets to exit after its input has ended, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_secs(3);

/// A command that can be started any number of times. It is kept whole, since a copy would lose its user and hooks.
pub(super) struct Launcher {
    command: Mutex<CommandWrap>,
    inherits_environment: bool,
}

impl Launcher {
    pub(super) fn new(command: std::process::Command, inherits_environment: bool) -> Self {
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut command = CommandWrap::from(command);
        // Launchers such as `npx` run the server as a child of their own, which must end too.
        #[cfg(unix)]
        command.wrap(wrap::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(wrap::JobObject);
        Self { command: Mutex::new(command), inherits_environment }
    }

    pub(super) fn spawn(&self) -> io::Result<(Child, Pipes)> {
        let mut command = self.command.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.inherits_environment {
            hide_environment(command.command_mut().as_std_mut());
        }
        let mut child = Child(command.spawn()?);
        let (Some(input), Some(output)) = (child.0.stdin().take(), child.0.stdout().take()) else {
            return Err(io::Error::other("the child has no pipes"));
        };
        Ok((child, Pipes::new(input, output)))
    }
}

/// Removes variables one by one, so that a command whose environment was cleared gains none.
fn hide_environment(command: &mut std::process::Command) {
    let fold_case =
        |name: &std::ffi::OsStr| if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() };
    let mut kept: HashSet<_> = command.get_envs().map(|(name, _)| fold_case(name)).collect();
    kept.extend(HARMLESS.iter().map(Into::into));
    for (name, _) in std::env::vars_os() {
        if !kept.contains(&fold_case(&name)) {
            command.env_remove(name);
        }
    }
}

/// A running server. Dropping it kills it and all that it started, even while the runtime shuts down.
pub(super) struct Child(Box<dyn ChildWrapper>);

impl Child {
    /// Waits until the child ends by itself.
    pub(super) async fn exited(&mut self) {
        // `stop` deals with a child that cannot be waited for.
        let _ = self.0.wait().await;
    }

    /// Ends a child whose input has been closed, as gently as it allows.
    pub(super) async fn stop(mut self) {
        if tokio::time::timeout(GRACE, self.0.wait()).await.is_ok() {
            return;
        }
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            if self.0.signal(SIGTERM).is_ok() && tokio::time::timeout(GRACE, self.0.wait()).await.is_ok() {
                return;
            }
        }
        if let Err(error) = Box::into_pin(self.0.kill()).await {
            tracing::warn!(%error, "an imported server could not be killed");
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // This fails when nothing is left to kill.
        let _ = self.0.start_kill();
    }
}
