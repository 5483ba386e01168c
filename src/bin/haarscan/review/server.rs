//! The HTTP server. It serves people's unblurred pictures, so it answers only its own page.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use axum::extract::{self, Query, Request};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderName, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use tokio::sync::{Notify, oneshot};

use super::edit::Edit;
use super::seen::Ranges;
use super::state::{State, View};
use super::store::Refusal;
use crate::exit;

macro_rules! page {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const PAGE: &[(&str, &str)] = &page![
    "index.html",
    "style.css",
    "icon.svg",
    "api.js",
    "checks.js",
    "dom.js",
    "edits.js",
    "files.js",
    "main.js",
    "panel.js",
    "pictures.js",
    "stage.js",
    "state.js",
    "timeline.js"
];

/// The headers of every response. They ensure that the page loads from and sends to no other site,
/// that no other page can embed it or learn its address, and that the browser stores none of it on
/// the disk.
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
const REFUSED: &str = "Open the address that haarscan printed in the terminal, just as it is.\n";
/// How often the server checks for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long the last responses may take to go out once the review has ended.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Server {
    shared: Arc<Shared>,
    finishes: mpsc::Receiver<Finish>,
    /// The sender of this channel is dropped when the server has stopped.
    stopped: mpsc::Receiver<()>,
}

/// The page's request to finish, which waits for the answer whether all went well.
pub struct Finish(oneshot::Sender<bool>);

type SharedState = extract::State<Arc<Shared>>;

struct Shared {
    state: State,
    host: String,
    /// The secret path that all of the page's addresses start with.
    root: String,
    /// A path that redirects to `root`, but only once. The browser is started with this path, since
    /// other users can read its command line.
    ticket: String,
    is_ticket_used: AtomicBool,
    finishes: mpsc::Sender<Finish>,
    stop: Notify,
}

/// The parameters of a request's query string.
#[derive(Deserialize)]
struct Params {
    file: usize,
    #[serde(default)]
    part: u32,
    #[serde(default)]
    frame: u32,
    view: Option<View>,
}

impl Server {
    pub fn start(listener: TcpListener, state: State) -> Result<Self> {
        let ((sender, finishes), (running, stopped)) = (mpsc::channel(), mpsc::channel());
        let shared = Arc::new(Shared {
            state,
            host: listener.local_addr()?.to_string(),
            root: format!("/{}/", secret()?),
            ticket: format!("/{}", secret()?),
            is_ticket_used: false.into(),
            finishes: sender,
            stop: Notify::new(),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let warming = shared.clone();
        runtime.spawn_blocking(move || warming.state.warm_up());
        let (router, stopping) = (router(&shared), shared.clone());
        thread::Builder::new().spawn(move || {
            let stop = async move { stopping.stop.notified().await };
            let served = axum::serve(listener, router).with_graceful_shutdown(stop);
            runtime.block_on(served.into_future()).ok();
            drop(running);
        })?;
        Ok(Self { shared, finishes, stopped })
    }

    pub fn address(&self) -> String {
        format!("http://{}{}", self.shared.host, self.shared.root)
    }

    pub fn ticket_address(&self) -> String {
        format!("http://{}{}", self.shared.host, self.shared.ticket)
    }

    /// Serves until the person finishes, or returns `None` at a signal. No edit is accepted after
    /// that.
    pub fn wait(&self) -> Option<Finish> {
        let mut finish = None;
        while finish.is_none() && !exit::is_interrupted() {
            finish = self.finishes.recv_timeout(POLL_INTERVAL).ok();
        }
        self.shared.state.close();
        finish
    }

    /// Tells the page whether all `went_well`, and stops.
    pub fn end(self, Finish(answer): Finish, went_well: bool) {
        answer.send(went_well).ok();
        self.shared.stop.notify_one();
        self.stopped.recv_timeout(SHUTDOWN_TIMEOUT).ok();
    }
}

fn router(shared: &Arc<Shared>) -> Router {
    let mut router = Router::new();
    for &(name, text) in PAGE {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router = router.route(&path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }));
    }
    let router = router
        .route("/overview", get(overview))
        .route("/summary", get(summary))
        .route("/part", get(part))
        .route("/picture", get(picture))
        .route("/edit", post(edit))
        .route("/seen", post(seen))
        .route("/finish", post(finish));
    let guarded = middleware::from_fn_with_state(shared.clone(), guard);
    Router::new().nest(&shared.root, router).layer(guarded).with_state(shared.clone())
}

/// Refuses every request that is not from the page itself. A web site can make its own name resolve
/// to this machine, so the `Host` header must be exactly the one in the printed address.
async fn guard(extract::State(shared): SharedState, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    let is_own = headers.get_all(HOST).iter().eq([&shared.host])
        && headers.get(ORIGIN).is_none_or(|origin| *origin == format!("http://{}", shared.host));
    let response = match is_own {
        true if path.starts_with(&shared.root) => next.run(request).await,
        true if path == shared.ticket && !shared.is_ticket_used.swap(true, Ordering::Relaxed) => {
            Redirect::to(&shared.root).into_response()
        }
        _ => (StatusCode::FORBIDDEN, REFUSED).into_response(),
    };
    (HEADERS, response).into_response()
}

async fn overview(extract::State(shared): SharedState) -> Response {
    answer(shared, |state| state.overview().map(Json)).await
}

async fn summary(extract::State(shared): SharedState, Query(params): Query<Params>) -> Response {
    answer(shared, move |state| state.read_more(params.file).map(Json)).await
}

async fn part(extract::State(shared): SharedState, Query(params): Query<Params>) -> Response {
    answer(shared, move |state| state.part(params.file, params.part).map(Json)).await
}

async fn picture(extract::State(shared): SharedState, Query(params): Query<Params>) -> Response {
    answer(shared, move |state| {
        let picture =
            state.picture(params.file, params.frame, params.view.unwrap_or(View::Original))?;
        let size = (HeaderName::from_static("picture-size"), picture.size.to_string());
        Ok(([(CONTENT_TYPE, format!("image/{}", picture.extension)), size], picture.bytes))
    })
    .await
}

async fn edit(
    extract::State(shared): SharedState,
    Query(params): Query<Params>,
    Json(edit): Json<Edit>,
) -> Response {
    answer(shared, move |state| state.edit(params.file, edit).map(Json)).await
}

async fn seen(
    extract::State(shared): SharedState,
    Query(params): Query<Params>,
    Json(frames): Json<Ranges>,
) -> Response {
    answer(shared, move |state| state.note_seen(params.file, frames).map(Json)).await
}

async fn finish(extract::State(shared): SharedState) -> Response {
    let (answer, outcome) = oneshot::channel();
    shared.finishes.send(Finish(answer)).ok();
    match outcome.await {
        Ok(went_well) => Json(went_well).into_response(),
        Err(_) => (StatusCode::CONFLICT, "it was finished in another tab").into_response(),
    }
}

/// Runs `work` on a thread that may block on the disk. A [`Refusal`] gets the status 409, for which
/// the page does not offer to try again.
async fn answer<T: IntoResponse>(
    shared: Arc<Shared>,
    work: impl FnOnce(&State) -> Result<T> + Send + 'static,
) -> Response {
    let done = tokio::task::spawn_blocking(move || work(&shared.state).map(T::into_response));
    done.await.unwrap_or_else(|panic| Err(panic.into())).unwrap_or_else(|error| {
        let status = match error.is::<Refusal>() {
            true => StatusCode::CONFLICT,
            false => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, format!("{error:#}")).into_response()
    })
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
