//! A progress bar for launches that take a while.

use indicatif::{ProgressBar, ProgressStyle};
use kernlens_engine::Control;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::Duration;

const DELAY: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

pub fn show_while<R>(kernel: &str, control: &Control, launch: impl FnOnce() -> R) -> R {
    if !std::io::stderr().is_terminal() {
        return launch();
    }
    std::thread::scope(|scope| {
        // Dropping the sender ends the bar.
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(DELAY) != Err(Timeout) {
                return;
            }
            let style =
                ProgressStyle::with_template("{prefix} {wide_bar} {human_pos}/{human_len} work-groups, {elapsed}");
            let bar = ProgressBar::no_length()
                .with_style(style.expect("the template is valid"))
                .with_prefix(kernel.to_owned())
                .with_elapsed(DELAY);
            loop {
                let (finished, total) = control.progress();
                bar.set_length(total);
                bar.set_position(finished);
                if ended.recv_timeout(REDRAW) != Err(Timeout) {
                    return bar.finish_and_clear();
                }
            }
        });
        launch()
    })
}
