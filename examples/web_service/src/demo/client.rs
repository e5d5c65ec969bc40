//! An HTTP client with a connection for each request, so that one never waits for another.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::str;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::hashing::WAIT_HEADER;

/// A request that has been sent. Dropping it closes the connection.
pub struct Request(TcpStream);

pub struct Reply {
    pub status: u16,
    /// For a worker, as the server reports it.
    pub wait: Option<Duration>,
    pub body: String,
}

impl Request {
    async fn send(server: SocketAddr, method_and_path: &str, body: &str) -> Result<Self> {
        let mut stream = TcpStream::connect(server).await?;
        let headers =
            format!("Host: {server}\r\nConnection: close\r\nContent-Length: {}", body.len());
        let request = format!("{method_and_path} HTTP/1.1\r\n{headers}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).await?;
        Ok(Self(stream))
    }

    pub async fn hash(server: SocketAddr, passwords: usize) -> Result<Self> {
        Self::send(server, "POST /hash", &"a password\n".repeat(passwords)).await
    }

    pub async fn reply(mut self) -> Result<Reply> {
        let mut text = String::new();
        self.0.read_to_string(&mut text).await?;
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(body_start) = response.parse(text.as_bytes())? else {
            bail!("the reply was cut short: {text:?}");
        };
        let (name, prefix) = WAIT_HEADER;
        let wait = response.headers.iter().find(|header| header.name == name).and_then(|header| {
            let millis: f64 =
                str::from_utf8(header.value).ok()?.strip_prefix(prefix)?.parse().ok()?;
            Some(Duration::from_secs_f64(millis / 1e3))
        });
        let status = response.code.context("no status")?;
        Ok(Reply { status, wait, body: text[body_start..].to_owned() })
    }
}

pub type Metrics = HashMap<String, f64>;

pub async fn metrics(server: SocketAddr) -> Result<Metrics> {
    let reply = Request::send(server, "GET /metrics", "").await?.reply().await?;
    ensure!(reply.status == 200, "/metrics answered {}", reply.status);
    let parse = |line: &str| {
        let (name, value) = line.split_once(' ').context("a metric has no value")?;
        Ok((name.to_owned(), value.parse()?))
    };
    reply.body.lines().filter(|line| !line.starts_with('#')).map(parse).collect()
}

/// Polls until the metric `name` meets `condition`.
pub async fn wait_for_metric(
    server: SocketAddr,
    name: &str,
    condition: impl Fn(f64) -> bool,
) -> Result<()> {
    while !condition(metrics(server).await?[name]) {
        sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}
