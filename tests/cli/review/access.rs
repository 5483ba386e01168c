//! Who may reach the review's server, and what it gives them.

use std::net::SocketAddr;

use super::{RECORD, Server, with_record};
use crate::scratch::Scratch;

#[test]
fn the_server_listens_on_loopback_with_a_new_secret_each_time() {
    let [(_a, first), (_b, second)] = [RECORD; 2].map(with_record);
    assert!(first.host.parse::<SocketAddr>().unwrap().ip().is_loopback());
    assert_eq!(first.root.len(), 34);
    assert_ne!(first.root, second.root);
}

#[test]
fn a_request_without_the_secret_is_refused() {
    let (_scratch, server) = with_record(RECORD);
    let wrong = format!("/{}/", "0".repeat(32));
    for root in ["/", &wrong, &server.root[..32], &format!("/x/..{}", server.root)] {
        for (method, path) in [("GET", ""), ("GET", "picture?file=0"), ("POST", "finish")] {
            let response =
                server.send(&format!("{method} {root}{path}"), &server.host_header(), "");
            response.fails(403, "the address that haarscan printed");
        }
    }
    assert_eq!(server.get("picture?file=0").status, 200);
}

#[test]
fn a_request_for_another_host_or_from_another_site_is_refused() {
    let (_scratch, server) = with_record(RECORD);
    let (own, port) = (server.host_header(), server.host.split(':').nth(1).unwrap());
    for headers in [
        format!("Host: photos.example:{port}\r\n"),
        "Host: 127.0.0.1\r\n".to_owned(),
        String::new(),
        format!("{own}Host: photos.example\r\n"),
        format!("{own}Origin: http://photos.example\r\n"),
        format!("{own}Origin: null\r\n"),
    ] {
        for request in ["GET ROOTpicture?file=0", "POST ROOTfinish"] {
            let response = server.send(&request.replace("ROOT", &server.root), &headers, "");
            assert_eq!(response.status, 403, "{headers}");
        }
    }
}

#[test]
fn only_the_pictures_that_the_records_name_are_served() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "private words");
    scratch.write("r.jsonl", RECORD.replace("face.png", "notes.txt"));
    let server = Server::new(&scratch, "review r.jsonl");
    for path in ["blank.png", "../blank.png", "%2e%2e/r.jsonl", "biome.json"] {
        assert_eq!(server.get(path).status, 404, "{path}");
    }
    assert_eq!(server.get("picture?file=blank.png").status, 400);
    server.get("picture?file=1").fails(409, "no such file");
    let text = server.get("picture?file=0");
    assert_eq!(text.status, 500);
    assert!(!text.text().contains("private"));
}

#[test]
fn no_response_may_be_cached_or_load_anything_from_elsewhere() {
    let (_scratch, server) = with_record(RECORD);
    for path in ["", "main.js", "overview", "picture?file=0", "missing"] {
        let head = server.get(path).head;
        assert!(head.contains("cache-control: no-store"), "{head}");
        assert!(head.contains("content-security-policy: default-src 'self'"), "{head}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_is_started_with_an_address_that_works_once() {
    let scratch = Scratch::new();
    scratch.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" >opened\n");
    scratch.set_mode("bin/xdg-open", 0o755);
    let pipe = std::ffi::CString::new(scratch.path("opened").to_str().unwrap()).unwrap();
    // SAFETY: the name is a C string.
    assert_eq!(unsafe { libc::mkfifo(pipe.as_ptr(), 0o600) }, 0);
    let mut command = scratch.command("review r.jsonl face.png");
    let server = Server::of(crate::run::Running::new(command.env("PATH", scratch.path("bin"))));
    let opened = scratch.text("opened");
    assert!(!opened.contains(server.root.trim_matches('/')));
    let request = opened.trim().replace(&format!("http://{}", server.host), "GET ");
    let first = server.send(&request, &server.host_header(), "");
    assert!(first.head.contains(&format!("location: {}", server.root)), "{}", first.head);
    assert_eq!(server.send(&request, &server.host_header(), "").status, 403);
}
