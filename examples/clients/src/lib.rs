//! A registry's tools with other crates' clients.

pub mod async_openai;
pub mod genai;
pub mod rig;
