//! Viewing and correcting records in a browser. The page itself is the plain files in `page/`.

mod doubt;
mod edit;
mod media;
mod seen;
mod server;
mod state;
mod store;

use std::io::{self, Write};
use std::mem;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use haarscan::{Redactor, Stop};

use crate::console::{Progress, print_message};
use crate::exit::{self, Status};
use crate::input::holds_image;
use crate::paths::is_stream;
use crate::run::{self, Job};
use server::Server;
use state::State;
use store::Scope;

/// One run of `haarscan review`, or of `haarscan blur --review`.
pub struct Review {
    pub records: PathBuf,
    /// The files to show. Unless copies are to be written, every file that has a record is shown
    /// too.
    pub paths: Vec<PathBuf>,
    /// The redactor that previews the pictures as they will be published.
    pub redactor: Redactor,
    /// The port to listen on, or 0 for any that is free.
    pub port: u16,
    pub opens_browser: bool,
    /// The job that runs before the review, and writes the records.
    pub search: Option<Job>,
    pub copies: Option<Copies>,
}

/// The copies that are written when the person has finished.
pub struct Copies {
    pub output: PathBuf,
    /// Makes the job that writes the copies. It is called only then, so that it reads the edited
    /// records.
    pub job: Box<dyn FnOnce() -> Result<Job>>,
}

impl Review {
    pub fn run(mut self, progress: Progress) -> Result<Status> {
        self.check()?;
        // The port is bound first, so that no search is wasted if it is taken.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .with_context(|| format!("cannot listen on port {}", self.port))?;
        let searched = self.search.take().map(|job| run::run(job, progress.clone())).transpose()?;
        exit::watch_signals(Stop::default())?;
        if exit::is_interrupted() {
            return Ok(self.pause());
        }
        let output = self.copies.as_ref().map(|copies| &*copies.output);
        let scope =
            Scope { paths: mem::take(&mut self.paths), takes_all_records: output.is_none() };
        let state = State::open(&self.records, &scope, self.redactor.clone(), output)?;
        // If the search gave nothing to review, it has already said why.
        if let Some(status) = searched.filter(|_| !state.has_results()) {
            return Ok(status);
        }
        let server = Server::start(listener, state)?;
        self.announce(&server)?;
        let Some(finish) = server.wait() else { return Ok(self.pause()) };
        let status = self.copies.take().map_or(Ok(Status::Success), |copies| {
            progress.restart();
            run::run((copies.job)()?, progress)
        });
        server.end(finish, matches!(status, Ok(Status::Success)));
        if exit::is_interrupted() { Ok(self.pause()) } else { status }
    }

    fn check(&self) -> Result<()> {
        let (records, shown) = (&self.records, self.records.display());
        ensure!(
            !records.is_dir() && !is_stream(records) && !holds_image(records),
            "{shown}: this is no file of records; name one first, as in `haarscan review \
             labels.jsonl photos`"
        );
        ensure!(
            records.exists() || !self.paths.is_empty() || self.search.is_some(),
            "{shown}: no such file; to start one, name some pictures too"
        );
        Ok(())
    }

    fn announce(&self, server: &Server) -> Result<()> {
        writeln!(io::stdout(), "{}", server.address())?;
        if log::log_enabled!(log::Level::Warn) {
            let records = self.records.display();
            print_message(&format!(
                "Review at the address above. Each edit is saved in {records}."
            ));
        }
        if self.opens_browser && open::that_detached(server.ticket_address()).is_err() {
            log::warn!("no browser could be started, so open that address in one yourself");
        }
        Ok(())
    }

    fn pause(&self) -> Status {
        let records = self.records.display();
        log::warn!("the work so far is in {records}; run the same command again to carry on");
        Status::Interrupted
    }
}
