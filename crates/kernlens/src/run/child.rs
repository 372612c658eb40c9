//! The launched program, which gets the signals that are sent to the launcher.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

pub struct Child(Receiver<u8>);

impl Child {
    pub fn start(mut command: Command) -> std::io::Result<Self> {
        // The child inherits what is ignored, as under `nohup`, only if it has no handler here.
        let relayed = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].into_iter().filter(|&it| !is_ignored(it));
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(relayed)?;
        let mut child = command.spawn()?;
        let (process, relay, (sender, receiver)) = (child.id() as i32, signals.handle(), mpsc::channel());
        std::thread::spawn(move || {
            // What the terminal sends, the child has got already.
            signals
                .forever()
                .filter(|info| info.si_code != libc::SI_KERNEL)
                .for_each(|info| send(process, info.si_signo));
        });
        std::thread::spawn(move || {
            let status = child.wait().ok().and_then(|status| status.code().or_else(|| Some(128 + status.signal()?)));
            relay.close();
            sender.send(status.unwrap_or(crate::status::Status::OurFault as i32) as u8)
        });
        Ok(Self(receiver))
    }

    /// Its status, if it has ended or does so in this time.
    pub fn wait(&self, time: Duration) -> Option<u8> {
        self.0.recv_timeout(time).ok()
    }
}

#[allow(unsafe_code)]
fn send(process: i32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(process, signal) };
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills `action`, which is valid as zeros too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
