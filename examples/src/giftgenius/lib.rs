//! GiftGenius, a gift shop's assistant, on an embedded SQLite catalogue.

mod catalog;
mod control;
mod database;
mod delivery;
mod email;
mod orders;

pub use database::Database;
use tool_core::{RegistryBuilder, Tools, tools};

/// Every tool of the shop.
pub fn tools() -> Tools {
    tools![
        catalog::suggest_gifts,
        catalog::search_gifts,
        catalog::get_gift_details,
        orders::create_order,
        email::send_email,
        delivery::estimate_delivery,
        control::finish_recommendation,
        control::handoff_to_human
    ]
}

/// The shop's tools with their state. The host adds what only it knows.
pub fn builder(database: Database) -> RegistryBuilder {
    tool_core::Registry::builder().state(database).state(delivery::Courier::default()).tools(tools())
}
