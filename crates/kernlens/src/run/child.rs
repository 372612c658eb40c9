//! The launched program, which gets the signals that are sent to the launcher.

use kernlens_system::linux;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// From its making on, no signal ends the launcher, which has a folder to remove and reports to write.
pub struct Relay(SignalsInfo<WithRawSiginfo>);

pub struct Child(Receiver<u8>);

impl Relay {
    pub fn new() -> io::Result<Self> {
        crate::signals::outlive();
        // The child inherits what is ignored, as under `nohup`, only if it has no handler here.
        let relayed = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
        SignalsInfo::new(relayed.into_iter().filter(|&signal| !linux::is_ignored(signal))).map(Self)
    }

    pub fn start(self, mut command: Command) -> io::Result<Child> {
        let Self(mut signals) = self;
        linux::die_with_parent(&mut command);
        let mut child = command.spawn()?;
        let (process, relay, (sender, receiver)) = (child.id(), signals.handle(), mpsc::channel());
        signals.pending().for_each(|early| linux::send(process, early.si_signo));
        std::thread::spawn(move || {
            // What the terminal sends, the child has got already.
            signals
                .forever()
                .filter(|info| info.si_code != libc::SI_KERNEL)
                .for_each(|info| linux::send(process, info.si_signo));
        });
        std::thread::spawn(move || {
            let status = child.wait().ok().and_then(|status| status.code().or_else(|| Some(128 + status.signal()?)));
            relay.close();
            sender.send(status.unwrap_or(crate::status::Status::OurFault as i32) as u8)
        });
        Ok(Child(receiver))
    }
}

impl Child {
    /// Its status, if it has ended or does so in this time.
    pub fn wait(&self, time: Duration) -> Option<u8> {
        self.0.recv_timeout(time).ok()
    }
}
