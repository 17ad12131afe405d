//! The name of each provider, for a command line or a configuration file.

use std::fmt;
use std::str::FromStr;

use super::Provider;
use crate::json::text::{clip, code, listed};

impl Provider {
    fn name(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Provider {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, UnknownProvider> {
        let found = Self::ALL.iter().find(|provider| provider.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownProvider(name.to_owned()))
    }
}

/// A text that is not the name of a [`Provider`]. Its message lists the names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownProvider(String);

impl fmt::Display for UnknownProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not a provider: use {}", code(&clip(&self.0, 64)), listed(Provider::ALL, "or"))
    }
}

impl std::error::Error for UnknownProvider {}
