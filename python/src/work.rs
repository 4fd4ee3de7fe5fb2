//! Runs work without the GIL, stops it on Ctrl-C, and raises its errors.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairpolicy::report::{Format, Report};
use fairpolicy::{Error, Outcome};
use pyo3::prelude::*;

pyo3::import_exception!(fairpolicy._errors, PolicyError);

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

/// Only the main thread sees signals, so it waits and watches while another does the work.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Interrupt) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let (given_up, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let (interrupt, receiver) = (Interrupt(given_up.clone()), Mutex::new(receiver));
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || sender.send(catch_unwind(AssertUnwindSafe(|| work(&interrupt)))).is_ok())?;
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
