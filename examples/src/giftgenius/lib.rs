//! GiftGenius.
