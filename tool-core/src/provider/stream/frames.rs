//! The binary frames of an AWS event stream.
//!
//! A frame is its length, its headers' length, a checksum of those two, the headers, the payload and a checksum
//! of all before it. AWS's own decoder is not used, as it would add `aws-smithy-types`, with its HTTP and time
//! crates, to every default build.

use serde_json::json;

use super::{Event, ProviderError, cut_off, malformed, not_a_stream};

/// The two lengths and their checksum.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a frame whose end has not come.
    unfinished: Vec<u8>,
}

impl Decoder {
    pub(super) fn push(
        &mut self,
        bytes: &[u8],
        mut take: impl FnMut(Event<'_>) -> Result<(), ProviderError>,
    ) -> Result<(), ProviderError> {
        self.unfinished.extend_from_slice(bytes);
        let mut rest = &self.unfinished[..];
        while !is_json(rest)
            && let Some(frame) = Frame::split_off(&mut rest)?
        {
            if let Some(event) = frame.event()? {
                take(event)?;
            }
        }
        let used = self.unfinished.len() - rest.len();
        self.unfinished.drain(..used);
        Ok(())
    }

    /// Fails unless the stream ended between two frames.
    pub(super) fn finish(self) -> Result<(), ProviderError> {
        match &self.unfinished[..] {
            [] => Ok(()),
            body if is_json(body) => Err(not_a_stream(body)),
            _ => Err(cut_off()),
        }
    }
}

/// JSON in place of a frame is kept to its end, for its message. A frame that began so would have 2 GB.
fn is_json(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{")
}

struct Frame<'a> {
    headers: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes the first frame off `bytes`, if all of it is there.
    fn split_off(bytes: &mut &'a [u8]) -> Result<Option<Self>, ProviderError> {
        let Some(prelude) = bytes.get(..PRELUDE) else { return Ok(None) };
        let (length, headers_length) = checked(prelude)?.split_at(4);
        let Some(frame) = bytes.split_off(..big_endian(length)) else { return Ok(None) };
        let content = checked(frame)?.get(PRELUDE..);
        match content.and_then(|content| content.split_at_checked(big_endian(headers_length))) {
            Some((headers, payload)) => Ok(Some(Self { headers, payload })),
            None => Err(malformed("a frame is shorter than its headers")),
        }
    }

    /// The frame's event, or the failure that it reports. `None` for any other kind of frame.
    fn event(&self) -> Result<Option<Event<'a>>, ProviderError> {
        let headers = Headers::read(self.headers).ok_or_else(|| malformed("a frame's headers are wrong"))?;
        let data = str::from_utf8(self.payload).map_err(|_| malformed("a frame is not UTF-8"))?;
        if let Some("exception" | "error") = headers.message_type {
            let payload = serde_json::from_str(data).unwrap_or_else(|_| json!({"message": data}));
            let said = [&payload["message"], &payload["Message"]].into_iter().find_map(|said| said.as_str());
            let report = json!({"code": headers.error_code, "message": headers.error_message.or(said)});
            return Err(ProviderError::from_report(&report, None, None));
        }
        Ok(headers.event_type.map(|name| Event { name, data }))
    }
}

#[derive(Default)]
struct Headers<'a> {
    message_type: Option<&'a str>,
    event_type: Option<&'a str>,
    error_code: Option<&'a str>,
    error_message: Option<&'a str>,
}

impl<'a> Headers<'a> {
    fn read(mut bytes: &'a [u8]) -> Option<Self> {
        let mut headers = Self::default();
        while let Some(&name_length) = bytes.split_off_first() {
            let name = bytes.split_off(..usize::from(name_length))?;
            let value_length = match bytes.split_off_first()? {
                0 | 1 => 0,                                 // true, false
                2 => 1,                                     // byte
                3 => 2,                                     // short
                4 => 4,                                     // integer
                5 | 8 => 8,                                 // long, timestamp
                6 | 7 => big_endian(bytes.split_off(..2)?), // bytes, string
                9 => 16,                                    // UUID
                _ => return None,
            };
            let value = bytes.split_off(..value_length)?;
            let header = match name {
                b":message-type" => &mut headers.message_type,
                b":event-type" => &mut headers.event_type,
                b":exception-type" | b":error-code" => &mut headers.error_code,
                b":error-message" => &mut headers.error_message,
                _ => continue,
            };
            *header = Some(str::from_utf8(value).ok()?);
        }
        Some(headers)
    }
}

/// `bytes` without the checksum at their end, if that is right.
fn checked(bytes: &[u8]) -> Result<&[u8], ProviderError> {
    match bytes.split_last_chunk::<CHECKSUM>() {
        Some((content, checksum)) if crc32fast::hash(content) == u32::from_be_bytes(*checksum) => Ok(content),
        _ => Err(malformed("a frame's checksum is wrong")),
    }
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
