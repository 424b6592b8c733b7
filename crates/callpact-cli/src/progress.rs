//! Progress, on a terminal only.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error that counts bytes. It is hidden off a terminal, and cleared when dropped.
pub(crate) fn bytes(total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => bar(total, "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => bar(total, "{spinner} {bytes}, {bytes_per_sec}"),
    }
}

/// A bar with an indicatif `template`, such as `{wide_bar} {pos}/{len} calls`.
pub(crate) fn bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
