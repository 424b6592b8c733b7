//! Input from a file or standard input, under the limits.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use callpact::Limits;
use callpact::json::MAX_DEPTH;
use clap::builder::RangedU64ValueParser;

use crate::failure::Failure;
use crate::identity::stream_into;

/// The options that adjust the limits on input.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct LimitOptions {
    /// The most bytes in one input or line, with K, M or G if you like [default: 64M]
    #[arg(long, help_heading = "Limits", value_name = "SIZE", value_parser = size)]
    max_bytes: Option<usize>,
    /// How deep arrays and objects may nest, up to 512
    #[arg(long, help_heading = "Limits", value_name = "N", default_value_t = Limits::default().depth)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_DEPTH as u64))]
    max_depth: usize,
    /// The most errors reported for one input
    #[arg(long, help_heading = "Limits", value_name = "N", default_value_t = Limits::default().errors)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_errors: usize,
}

impl LimitOptions {
    pub(crate) fn limits(self) -> Limits {
        let input_bytes = self.max_bytes.unwrap_or(Limits::default().input_bytes);
        Limits { input_bytes, depth: self.max_depth, errors: self.max_errors }
    }
}

fn size(text: &str) -> Result<usize, &'static str> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_ascii_uppercase().as_str() {
        "" | "B" => Some(1),
        "K" | "KIB" => Some(1 << 10),
        "M" | "MIB" => Some(1 << 20),
        "G" | "GIB" => Some(1 << 30),
        _ => None,
    };
    let bytes = unit.and_then(|unit| digits.parse::<usize>().ok()?.checked_mul(unit));
    bytes.ok_or("expected a size such as 65536, 512K, 64M or 1G")
}

/// An open file, or standard input.
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    /// Its length, if it is a regular file.
    pub(crate) length: Option<u64>,
    pub(crate) reader: Box<dyn Read + Send>,
}

impl Input {
    /// Opens `path`. With no path, or `-`, that is standard input.
    pub(crate) fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let path = path.filter(|path| path.as_os_str() != "-");
        // The command would read its own results without end.
        if path.unwrap_or("/dev/stdin".as_ref()).metadata().is_ok_and(|it| stream_into(&it).is_some()) {
            return Err(Failure::usage("the input is also where the output goes")
                .with_hint("send the output to another file"));
        }
        let Some(path) = path else {
            if io::stdin().is_terminal() {
                _ = writeln!(io::stderr(), "reading standard input; end it with Ctrl-D");
            }
            return Ok(Self { name: "standard input".into(), length: None, reader: Box::new(io::stdin()) });
        };
        let file = File::open(path).map_err(|error| Failure::io("read", path, &error))?;
        let length = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Ok(Self { name: path.display().to_string(), length, reader: Box::new(file) })
    }

    /// The content, cut one byte past the limit, so that the library refuses what is too long.
    pub(crate) fn bytes(&mut self, limits: Limits) -> Result<Vec<u8>, Failure> {
        let most = (limits.input_bytes as u64).saturating_add(1);
        let mut bytes = Vec::new();
        // Only a hint: without it the vector grows as it is filled.
        _ = bytes.try_reserve_exact(usize::try_from(self.length.unwrap_or(0).min(most)).unwrap_or(0));
        let read = self.reader.by_ref().take(most).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| Failure::io("read", &self.name, &error))
    }
}
