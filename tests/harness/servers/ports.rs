//! Ports for the servers that tests start.
//!
//! A port that is only seen to be free can be taken before the server binds it: by another test, or by the kernel
//! for a connection. So these lie outside the kernel's ephemeral range, and each has a lock.

use std::net::TcpStream;
use std::ops::RangeInclusive;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::process::Child;
use std::sync::Mutex;
use std::time::Duration;

/// Held until the process ends, so that a late request never reaches another test's server.
static LOCKS: Mutex<Vec<UnixDatagram>> = Mutex::new(Vec::new());

fn ephemeral_range() -> RangeInclusive<u16> {
    let text = fs_err::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap();
    let bounds: Vec<u16> = text.split_whitespace().map(|bound| bound.parse().unwrap()).collect();
    bounds[0]..=bounds[1]
}

/// Read from the kernel's tables. A trial bind could live on in a child that another thread is just starting.
fn ports_in_use() -> Vec<u16> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs_err::read_to_string(table).unwrap_or_default());
    let local_port = |line: &str| u16::from_str_radix(line.split_whitespace().nth(1)?.split_once(':')?.1, 16).ok();
    tables.iter().flat_map(|table| table.lines()).filter_map(local_port).collect()
}

/// Like a port, the name of an abstract socket has one owner among all users and checkouts, and leaves no file.
fn lock(port: u16) -> Option<UnixDatagram> {
    UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("rockpkg-test-port-{port}")).unwrap()).ok()
}

/// The first of `count` ports in a row that no other test is given, in this process or in another.
pub fn reserve_ports(count: u16) -> u16 {
    let (ephemeral, in_use) = (ephemeral_range(), ports_in_use());
    let reserve = |port| (!ephemeral.contains(&port) && !in_use.contains(&port)).then(|| lock(port)).flatten();
    // Browsers refuse some lower ports.
    let (first, locks) = (11_000..u16::MAX - count)
        .find_map(|first| Some((first, (first..first + count).map(reserve).collect::<Option<Vec<_>>>()?)))
        .expect("some ports outside the ephemeral range are free");
    LOCKS.lock().unwrap().extend(locks);
    first
}

/// Waits until the server listens. If it ends first, the test fails with its log.
pub fn wait_for(server: &mut Child, address: &str, log: &Path) {
    while TcpStream::connect(address).is_err() {
        assert!(server.try_wait().unwrap().is_none(), "{}", fs_err::read_to_string(log).unwrap());
        std::thread::sleep(Duration::from_millis(20));
    }
}
