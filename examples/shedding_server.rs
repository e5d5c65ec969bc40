//! An HTTP server with a worker per connection, which answers 503 when it is full.
//!
//! With no argument, its own clients overload it. `shedding_server PORT` serves on 127.0.0.1 until
//! Ctrl-C. Either way it finishes the requests that it has accepted before it exits.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

use handoff_pool::{Pool, Refusal};

const WORKERS: usize = 4;
const WORK: Duration = Duration::from_millis(5);
/// How long a silent client may keep a worker, or a shed socket.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(2);
const OK: &[u8] = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 6\r\n\r\nhello\n";
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n";

fn read_request(stream: &TcpStream) -> io::Result<()> {
    for line in BufReader::new(stream.take(8192)).lines() {
        if line?.is_empty() {
            break;
        }
    }
    Ok(())
}

fn serve(mut stream: TcpStream) -> io::Result<()> {
    read_request(&stream)?;
    thread::sleep(WORK);
    stream.write_all(OK)
}

/// Accepts connections until the pool is closed. Returns how many it shed.
fn accept(listener: &TcpListener, pool: &Pool) -> io::Result<u64> {
    // Closing a socket with its request unread resets it, and the client may lose the 503. So
    // another thread reads those requests, unless it is too far behind.
    let (linger, lingering) = mpsc::sync_channel::<TcpStream>(256);
    thread::spawn(move || lingering.iter().for_each(|stream| drop(read_request(&stream))));
    let mut shed = 0;
    loop {
        let (mut stream, _) = listener.accept()?;
        stream.set_read_timeout(Some(CLIENT_TIMEOUT))?;
        // Reserving first leaves the socket with us if there is no worker.
        match pool.try_reserve() {
            Ok(permit) => permit.start(move || drop(serve(stream))),
            Err(Refusal::Closed) => return Ok(shed),
            Err(_) => {
                shed += 1;
                if stream.write_all(BUSY).and_then(|()| stream.shutdown(Shutdown::Write)).is_ok() {
                    let _ = linger.try_send(stream);
                }
            }
        }
    }
}

fn stop(pool: &Pool, address: SocketAddr) {
    pool.close();
    // Wakes `accept`.
    let _ = TcpStream::connect(address);
}

fn request(address: SocketAddr) -> io::Result<(Vec<u8>, Duration)> {
    let (start, mut response) = (Instant::now(), Vec::new());
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    stream.read_to_end(&mut response)?;
    Ok((response, start.elapsed()))
}

/// Four times as many clients as workers. Returns how many 200s and 503s they got.
fn overload(address: SocketAddr) -> io::Result<[u64; 2]> {
    let client = move || -> io::Result<Vec<_>> {
        let paced = |_| request(address).inspect(|_| thread::sleep(WORK));
        (0..50).map(paced).collect()
    };
    let mut replies = Vec::new();
    for client in [(); 4 * WORKERS].map(|()| thread::spawn(client)) {
        replies.extend(client.join().unwrap()?);
    }
    assert!(replies.iter().all(|(response, _)| response == OK || response == BUSY));
    Ok([("200", OK), ("503", BUSY)].map(|(status, expected)| {
        let mut times: Vec<_> =
            replies.iter().filter(|reply| reply.0 == expected).map(|reply| reply.1).collect();
        assert!(!times.is_empty(), "no client got a {status}");
        times.sort_unstable();
        let [median, p99] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        println!("{status} latency: median {median:.2?}, p99 {p99:.2?}");
        times.len() as u64
    }))
}

fn main() -> io::Result<()> {
    let port = env::args().nth(1).map(|port| port.parse::<u16>()).transpose();
    let port = port.map_err(|_| io::Error::other("the port must be from 0 to 65535"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0)))?;
    let address = listener.local_addr()?;
    let pool = Arc::new(Pool::builder().name("http").max_capacity(WORKERS).build()?);
    println!("serving http://{address} with {WORKERS} workers");

    let stopper = Arc::clone(&pool);
    let clients = if port.is_some() {
        ctrlc::set_handler(move || stop(&stopper, address)).map_err(io::Error::other)?;
        None
    } else {
        Some(thread::spawn(move || {
            let counted = thread::spawn(move || overload(address)).join();
            stop(&stopper, address);
            counted.unwrap()
        }))
    };

    let shed = accept(&listener, &pool)?;
    pool.shutdown_timeout(2 * CLIENT_TIMEOUT)?;
    let served = pool.stats().completed;
    println!("served {served}, shed {shed}");
    if let Some(clients) = clients {
        assert_eq!(clients.join().unwrap()?, [served, shed], "the clients counted otherwise");
    }
    Ok(())
}
