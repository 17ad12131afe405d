//! GiftGenius, as its users meet it.

mod catalog;
mod command_line;
mod guards;
mod search;
