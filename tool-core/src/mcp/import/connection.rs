//! The host's hold on an imported server: its changes, and its end.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::error::Failure;
use super::http::HttpError;
use super::link::Link;
use super::listing::Listing;
use super::{ImportError, Imported, Skipped, remote};
use crate::{Definition, Tools};

/// The connection that an import's tools share. Like each of them, it keeps the connection open.
///
/// ```no_run
/// # async fn follow(import: tool_core::mcp::Import) -> Result<(), tool_core::mcp::ImportError> {
/// let imported = import.connect().await?;
/// let update = imported.connection.changed().await?;
/// println!("The server now has {} tools.", update.definitions().len());
/// imported.connection.close().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Connection {
    link: Arc<Link>,
    known: Arc<Mutex<Known>>,
}

struct Known {
    /// The tools that the host last took.
    accepted: Vec<Definition>,
    /// The tools that it was last shown.
    offered: Vec<Definition>,
}

/// A server's changed list of tools. No registry changes until the host [accepts](Self::accept) it and builds one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update {
    /// The tools of the new list that cannot be imported.
    pub skipped: Vec<Skipped>,
    /// Why the new list may be incomplete, if it may.
    pub incomplete: Option<String>,
    tools: Tools,
    connection: Connection,
}

impl Connection {
    pub(super) async fn import(link: Arc<Link>) -> Result<Imported, Failure> {
        let listing = link.session().await?.listing().await?;
        let pinned = link.settings.pinned.as_deref();
        let remote::Found { tools, skipped } = remote::tools(&link, &listing, pinned);
        let offered = tools.definitions();
        let mut accepted = offered.clone();
        // The diff of a tool that is held back starts from its pinned form.
        let prefix = link.settings.name_start();
        let held_back = pinned.into_iter().flatten().filter(|old| {
            old.name().starts_with(&prefix) && !offered.iter().any(|new| new.name() == old.name())
        });
        accepted.extend(held_back.cloned());
        if let Some(reason) = &listing.incomplete {
            tracing::warn!(prefix = link.settings.prefix, reason, "an imported list of tools is incomplete");
        }
        let connection = Self { link, known: Arc::new(Mutex::new(Known { accepted, offered })) };
        let (listed, incomplete) = (listing.tools.clone(), listing.incomplete.clone());
        Ok(Imported { tools, skipped, listed, incomplete, connection })
    }

    /// Lists the tools now, and gives an update if they are not the ones that the host last saw.
    pub async fn check(&self) -> Result<Option<Update>, ImportError> {
        let listing = match self.list().await {
            Err(Failure::Http(HttpError::SessionLost)) => self.list().await,
            listed => listed,
        };
        let listing =
            listing.map_err(|failure| ImportError { prefix: self.link.settings.prefix.clone(), failure })?;
        let remote::Found { tools, skipped } = remote::tools(&self.link, &listing, None);
        let definitions = tools.definitions();
        let mut known = self.known();
        // The order of a server's tools means nothing.
        if by_name(&definitions) == by_name(&known.offered) {
            return Ok(None);
        }
        known.offered = definitions;
        Ok(Some(Update { skipped, incomplete: listing.incomplete.clone(), tools, connection: self.clone() }))
    }

    /// Waits for an update. It checks at once, whenever the server announces a change, and after each restart.
    /// It fails if the server cannot be listed, or the connection is closed.
    pub async fn changed(&self) -> Result<Update, ImportError> {
        loop {
            let announced = self.link.changed.notified();
            if let Some(update) = self.check().await? {
                return Ok(update);
            }
            announced.await;
        }
    }

    /// Ends the session, and waits until a child process has ended. Calls under way lose their results, and later
    /// ones do not run.
    pub async fn close(&self) {
        self.link.close().await;
    }

    async fn list(&self) -> Result<Arc<Listing>, Failure> {
        let session = self.link.session().await?;
        session.subscribe().await;
        session.forget_listing();
        session.listing().await
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn by_name(tools: &[Definition]) -> Vec<&Definition> {
    let mut sorted: Vec<_> = tools.iter().collect();
    sorted.sort_by_key(|tool| tool.name());
    sorted
}

impl Update {
    /// All of the server's usable tools, as they are now.
    pub fn definitions(&self) -> Vec<Definition> {
        self.tools.definitions()
    }

    /// What has changed since the import or the last accepted update, and how much it matters.
    #[cfg(feature = "review")]
    pub fn diff(&self) -> crate::review::Diff {
        crate::review::diff(&self.connection.known().accepted, &self.definitions())
    }

    /// Gives the new tools, to put in a registry in place of the old.
    pub fn accept(self) -> Tools {
        self.connection.known().accepted = self.definitions();
        self.tools
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("prefix", &self.link.settings.prefix).finish_non_exhaustive()
    }
}
