//! Runs helm or kubectl on a pull request's files, which can make either loop or print without end.

use std::io::Read;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::source::manifests::MAX_MEBIBYTES;

/// A tool that is killed when this value is dropped.
pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command) -> std::io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Self)
    }

    /// The error completes a sentence that starts with the command.
    pub fn finish(mut self, time: Duration) -> Result<Output> {
        let started = Instant::now();
        let (sender, streams) = mpsc::channel();
        let pipes: [Box<dyn Read + Send>; 2] = [
            Box::new(self.0.stdout.take().context("has no output")?),
            Box::new(self.0.stderr.take().context("has no output")?),
        ];
        for (index, pipe) in pipes.into_iter().enumerate() {
            let sender = sender.clone();
            std::thread::spawn(move || sender.send((index, read_within_limit(pipe))));
        }
        let too_slow =
            || format!("was stopped after {}; --render-timeout gives it longer", humantime::format_duration(time));
        let mut texts = [Vec::new(), Vec::new()];
        for _ in 0..texts.len() {
            let (index, text) =
                streams.recv_timeout(time.saturating_sub(started.elapsed())).ok().with_context(too_slow)?;
            texts[index] = text?;
        }
        let [stdout, stderr] = texts;
        Ok(Output { status: self.0.wait()?, stdout, stderr })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn read_within_limit(pipe: impl Read) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut pipe = pipe.take((MAX_MEBIBYTES << 20) + 1);
    pipe.read_to_end(&mut text)?;
    ensure!(pipe.limit() > 0, "printed more than the limit of {MAX_MEBIBYTES} MiB");
    Ok(text)
}
