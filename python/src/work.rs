//! Runs work without the GIL, stops it on Ctrl-C, and raises its errors.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use fairpolicy::report::{Format, Report};
use fairpolicy::{Error, Outcome};
use pyo3::prelude::*;

pyo3::import_exception!(fairpolicy._errors, PolicyError);

const STACK_BYTES: usize = 8 << 20;

pub fn raise(error: impl Into<Error>) -> PyErr {
    let outcome = Outcome::from(error.into());
    let written = |format: Format| {
        let mut text = Vec::new();
        outcome
            .write_plain(format, 0, &mut text)
            .map_or_else(|error| error.to_string(), |()| String::from_utf8_lossy_owned(text))
    };
    PolicyError::new_err((written(Format::Text), written(Format::Json)))
}

/// Runs short work without the GIL.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| in_pool(work))
}

/// Tells work that nobody waits for it any more.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Unwinds out of the work, without a message, if it has been given up.
    pub fn check(&self) {
        if self.0.load(Ordering::Relaxed) {
            resume_unwind(Box::new(()));
        }
    }
}

/// A forked process has none of the threads of its parent's pool, and would wait for them for ever.
fn in_pool<T: Send>(work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
    if *FIRST_PROCESS == std::process::id() {
        return work();
    }
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(std::io::Error::other)?.install(work)
}

/// Only the main thread sees signals, so it waits and watches while another does the work.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Interrupt) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let (given_up, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let (interrupt, receiver) = (Interrupt(given_up.clone()), Mutex::new(receiver));
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(catch_unwind(AssertUnwindSafe(|| in_pool(|| work(&interrupt))))).is_ok())?;
    loop {
        match py.detach(|| {
            receiver.lock().map_or(Err(RecvTimeoutError::Disconnected), |r| r.recv_timeout(Duration::from_millis(50)))
        }) {
            Ok(result) => return result.unwrap_or_else(|panic| resume_unwind(panic)),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| given_up.store(true, Ordering::Relaxed))?
            }
            Err(RecvTimeoutError::Disconnected) => unreachable!("the worker always answers"),
        }
    }
}
