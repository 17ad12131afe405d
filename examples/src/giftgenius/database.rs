//! The shop's SQLite database.

use std::path::Path;
use std::sync::Mutex;

use rusqlite::Connection;
use tool_core::{OrInternal, ToolError};

/// The catalogue, the orders and the outbox. Its tools are plain functions, so SQLite blocks only the blocking pool.
#[derive(Debug)]
pub struct Database(Mutex<Connection>);

impl Database {
    /// Opens the file at `path`, or `:memory:`, and stocks it if it is new.
    pub fn open(path: impl AsRef<Path>) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(include_str!("shop.sql"))?;
        Ok(Self(Mutex::new(connection)))
    }

    /// Runs `query`. SQLite's errors name tables and files, so they are masked.
    pub fn with<T>(
        &self,
        query: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ToolError> {
        query(&mut *self.0.lock().or_internal()?).or_internal()
    }
}
