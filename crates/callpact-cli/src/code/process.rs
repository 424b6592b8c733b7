//! Making a process of Node or Python behave as the plain binary's does.

#[cfg(not(unix))]
pub(super) use other::{shielded, undo_runtime_setup};
#[cfg(unix)]
pub(super) use unix::{shielded, undo_runtime_setup};

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, AsRawFd, RawFd};
    use std::ptr::{null, null_mut};

    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ, c_int, sigaction};

    /// The signals that end the plain binary, and that a runtime or a module may take over.
    const SIGNALS: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ];

    /// Undoes what Node and Python set up for their own programs.
    pub(crate) fn undo_runtime_setup() {
        for signal in SIGNALS {
            // A signal that the parent ignores, as `nohup` does, stays so. Both runtimes ignore SIGXFSZ themselves.
            if action_of(signal).sa_sigaction != libc::SIG_IGN || signal == SIGXFSZ {
                // SAFETY: the default action runs no code.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
        }
        // Node marks the standard streams to be closed in every child, so a server would have no standard error.
        for stream in 0..=2 {
            // SAFETY: this only clears a flag of the descriptor, and fails if there is none.
            unsafe { libc::fcntl(stream, libc::F_SETFD, 0) };
        }
    }

    /// Runs `import` so that a module can neither read the command's input, nor write among its results, nor
    /// keep a signal for itself. What the module prints goes to standard error.
    pub(crate) fn shielded<T>(import: impl FnOnce() -> T) -> io::Result<T> {
        let actions = SIGNALS.map(action_of);
        let input = io::stdin().as_fd().try_clone_to_owned()?;
        let output = io::stdout().as_fd().try_clone_to_owned()?;
        redirect(libc::STDIN_FILENO, File::open("/dev/null")?)?;
        redirect(libc::STDOUT_FILENO, io::stderr())?;
        let imported = import();
        redirect(libc::STDIN_FILENO, input)?;
        redirect(libc::STDOUT_FILENO, output)?;
        for (signal, action) in SIGNALS.into_iter().zip(actions) {
            // SAFETY: the action was this signal's own a moment ago.
            unsafe { sigaction(signal, &action, null_mut()) };
        }
        Ok(imported)
    }

    fn action_of(signal: c_int) -> sigaction {
        // SAFETY: all zeros is a valid action, and a null pointer asks for the current one without changing it.
        unsafe {
            let mut action = std::mem::zeroed();
            sigaction(signal, null(), &mut action);
            action
        }
    }

    fn redirect(stream: RawFd, to: impl AsFd) -> io::Result<()> {
        // SAFETY: `to` is open, and `stream` is a standard stream, which nothing owns and which stays open.
        let result = unsafe { libc::dup2(to.as_fd().as_raw_fd(), stream) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

/// Here the packages' own replacement of their language's streams has to serve alone.
#[cfg(not(unix))]
mod other {
    pub(crate) fn undo_runtime_setup() {}

    pub(crate) fn shielded<T>(import: impl FnOnce() -> T) -> std::io::Result<T> {
        Ok(import())
    }
}
