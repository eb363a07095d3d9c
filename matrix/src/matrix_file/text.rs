//! From a file as an editor saved it to text, and from TOML's complaints to advice.

use super::{MAX_MATRIX_BYTES, Matrix, value::Document};
use crate::InputError;

impl Matrix {
    /// A matrix file as UTF-8, with plain line ends.
    pub fn decode(bytes: &[u8]) -> Result<String, InputError> {
        if bytes.len() > MAX_MATRIX_BYTES {
            return Err(InputError(format!(
                "the file is over the limit of {} MiB. Is it a matrix file?",
                MAX_MATRIX_BYTES >> 20
            )));
        }
        // A byte-order mark selects UTF-16, which PowerShell writes. Bytes that are not UTF-8 do no
        // harm in a comment, and are refused in a value.
        let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(InputError("the file is not text. Save it as UTF-8".into()));
        }
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }
}

pub(super) fn syntax_error(document: &Document<'_>, error: &toml::de::Error) -> InputError {
    let offset = error.span().map_or(0, |span| span.start);
    let line = document.text.lines().nth(document.line(offset) - 1).unwrap_or_default();
    let invisible =
        line.chars().find(|c| matches!(c, '\u{a0}' | '\u{200b}' | '\u{202f}' | '\u{3000}' | '\u{feff}'));
    let hint = if line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}', '\u{201e}']) {
        "Replace the curly quotes with straight ones (\")".to_owned()
    } else if let Some(invisible) = invisible {
        format!(
            "The line holds the invisible character U+{:04X}. Type it again with plain spaces",
            u32::from(invisible)
        )
    } else if error.message().contains("duplicate") {
        "Each key stands once in a table. Begin another stack with a [[stack]] line, or write a list"
            .to_owned()
    } else {
        "Write lines such as cuda = \"12.4.127\" or arch = [\"sm_80\", \"sm_90\"]".to_owned()
    };
    let complaint = error.message().escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'");
    document.error(offset, &format!("{complaint}. {hint}"))
}
