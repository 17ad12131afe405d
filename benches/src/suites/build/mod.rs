//! Compile times of generated crates, which stay in `generated/` under the target directory.

pub mod cold;
mod package;
pub mod rebuild;
mod source;
