//! Seeing and correcting records in a browser. The page is the plain files in `page/`.

mod doubt;
mod edit;
mod media;
mod seen;
mod server;
mod state;
mod store;

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use haarscan::{Redactor, Stop};

use crate::console::{Progress, printable, say};
use crate::exit::{self, Status};
use crate::input::{self, Entry, Inputs, holds_image};
use crate::paths::is_stream;
use crate::run::{self, Job};
use server::Server;
use state::State;

/// One run of `haarscan review`, or of `haarscan blur --review`.
pub struct Review {
    pub records: PathBuf,
    /// What to show besides the files that have records.
    pub inputs: Option<Inputs>,
    /// It makes the pictures as they will be published.
    pub redactor: Redactor,
    /// 0 stands for any port that is free.
    pub port: u16,
    pub opens_browser: bool,
    /// The job that writes the records first.
    pub search: Option<Job>,
    pub copies: Option<Copies>,
}

/// What is written when the person has finished.
pub struct Copies {
    pub output: PathBuf,
    /// Makes the job, which reads the records as they are by then.
    pub job: Box<dyn FnOnce() -> Result<Job>>,
}

impl Review {
    pub fn run(mut self, progress: Progress) -> Result<Status> {
        // A port that is taken should cost no search.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .with_context(|| format!("cannot listen on port {}", self.port))?;
        let searched = self.search.take().map(|job| run::run(job, progress.clone())).transpose()?;
        exit::watch_signals(Stop::default())?;
        let paths = self.paths()?;
        if exit::is_interrupted() {
            return Ok(self.pause());
        }
        let output = self.copies.as_ref().map(|copies| &*copies.output);
        let state = State::open(&self.records, paths, self.redactor.clone(), output)?;
        if matches!(searched, Some(Status::Incomplete)) && state.has_only_errors() {
            return Ok(Status::Incomplete);
        }
        let server = Server::start(listener, state)?;
        self.announce(&server)?;
        let Some(finish) = server.wait() else { return Ok(self.pause()) };
        let status = self.copies.map_or(Ok(Status::Success), |copies| {
            progress.restart();
            run::run((copies.job)()?, progress)
        });
        server.end(finish, matches!(status, Ok(Status::Success)));
        status
    }

    /// The files among the inputs. It also refuses what cannot be a file of records.
    fn paths(&mut self) -> Result<Vec<PathBuf>> {
        let (records, shown) = (&self.records, self.records.display());
        ensure!(
            !records.is_dir() && !is_stream(records) && !holds_image(records),
            "{shown}: this is no file of records; name one first, as in `haarscan review \
             labels.jsonl photos`"
        );
        let Some(inputs) = self.inputs.take() else {
            ensure!(records.exists(), "{shown}: no such file; to start one, name the inputs too");
            return Ok(Vec::new());
        };
        let file = |entry| match entry {
            Entry::Failed(path, cause) => anyhow::bail!("{}: {cause}", path.display()),
            entry => {
                let path = entry.path().to_owned();
                ensure!(path.is_file(), "{}: no such file", path.display());
                Ok(path)
            }
        };
        input::walk(inputs.entries()?, inputs.filter).map(file).collect()
    }

    fn announce(&self, server: &Server) -> Result<()> {
        writeln!(io::stdout(), "{}", server.address())?;
        if log::log_enabled!(log::Level::Warn) {
            let records = self.records.display();
            say(&format!("Review at the address above. Each edit is saved in {records}."));
        }
        if self.opens_browser && open::that_detached(server.ticket_address()).is_err() {
            log::warn!("no browser could be started, so open that address in one yourself");
        }
        Ok(())
    }

    fn pause(&self) -> Status {
        let records = printable(&self.records.to_string_lossy());
        log::warn!("the work so far is in {records}; run the same command again to carry on");
        Status::Interrupted
    }
}
