//! A server's process, and all that it starts.

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How long a server has to end after each way of asking it.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(2);

/// A running server. Dropping it ends it, and whatever it has left behind.
pub(crate) struct Server(Child);

#[derive(Clone, Copy)]
enum Force {
    Ask,
    Kill,
}

impl Server {
    /// Starts it with the caller's standard error.
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        platform::prepare(&mut command);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self(child), input, output))
    }

    /// Its exit status, if it ends within `patience`.
    pub(crate) fn wait(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        loop {
            let status = self.0.try_wait()?;
            if status.is_some() || start.elapsed() >= patience {
                return Ok(status);
            }
            std::thread::sleep(POLL);
        }
    }

    /// Asks it and its children to end, and then makes them.
    pub(crate) fn stop(&mut self) -> io::Result<ExitStatus> {
        platform::signal(&mut self.0, Force::Ask);
        if self.wait(GRACE)?.is_none() {
            platform::signal(&mut self.0, Force::Kill);
        }
        self.0.wait()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.stop();
        platform::signal(&mut self.0, Force::Kill);
    }
}

pub(crate) use platform::{Interrupts, exit_code, hung_up};

#[cfg(unix)]
mod platform {
    use std::io;
    use std::os::fd::AsFd;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::process::{Pid, Signal, kill_process_group};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    use super::Force;

    pub(super) fn prepare(command: &mut Command) {
        // A launcher such as npx has the real server as its child; a group reaches both.
        command.process_group(0);
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        // SAFETY: the closure makes one system call and allocates nothing, as is required after a fork.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
        }
    }

    pub(super) fn signal(child: &mut Child, force: Force) {
        let signal = match force {
            Force::Ask => Signal::TERM,
            Force::Kill => Signal::KILL,
        };
        _ = kill_process_group(Pid::from_child(child), signal);
    }

    /// The status that a shell would give.
    pub(crate) fn exit_code(status: ExitStatus) -> u8 {
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    /// Whether the other end of a standard stream is closed.
    pub(crate) fn hung_up(stream: impl AsFd) -> bool {
        let mut watched = [PollFd::new(&stream, PollFlags::empty())];
        poll(&mut watched, Some(&Timespec::default())).is_ok_and(|events| events > 0)
            && watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
    }

    /// Notes the signals that would end this process, so that it can end its server first.
    pub(crate) struct Interrupts(Arc<AtomicBool>);

    impl Interrupts {
        pub(crate) fn catch() -> io::Result<Self> {
            let came = Arc::new(AtomicBool::new(false));
            for signal in [SIGTERM, SIGINT, SIGHUP] {
                signal_hook::flag::register(signal, Arc::clone(&came))?;
            }
            Ok(Self(came))
        }

        pub(crate) fn came(&self) -> bool {
            self.0.load(Ordering::Relaxed)
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::process::{Child, Command, ExitStatus};

    pub(super) fn prepare(_: &mut Command) {}

    pub(super) fn signal(child: &mut Child, _: super::Force) {
        _ = child.kill();
    }

    pub(crate) fn exit_code(status: ExitStatus) -> u8 {
        status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
    }

    pub(crate) fn hung_up<T>(_: T) -> bool {
        false
    }

    /// A console's interrupt reaches the server by itself.
    pub(crate) struct Interrupts;

    impl Interrupts {
        pub(crate) fn catch() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub(crate) fn came(&self) -> bool {
            false
        }
    }
}
