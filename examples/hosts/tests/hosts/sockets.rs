//! async-net's sockets on loopback, in `Send` and local tasks.

use std::io::{Read, Write};
use std::net;
use std::sync::mpsc;

use async_net::{TcpListener, TcpStream, UdpSocket};
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::future::try_join;
use futures::{AsyncReadExt, AsyncWriteExt, io};

const LOOPBACK: (net::Ipv4Addr, u16) = (net::Ipv4Addr::LOCALHOST, 0);

/// One end for a task, and a blocking one for the test.
fn connection() -> (TcpStream, net::TcpStream) {
    let listener = net::TcpListener::bind(LOOPBACK).unwrap();
    let peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener.accept().unwrap().0.try_into().unwrap(), peer)
}

async fn read_byte(mut stream: TcpStream) -> u8 {
    let mut byte = [0];
    stream.read_exact(&mut byte).await.unwrap();
    byte[0]
}

#[test]
fn a_stream_larger_than_the_sockets_buffers_is_echoed_whole() {
    let sent: &[u8] = Vec::from_iter(0..=250).repeat(40_000).leak();
    for_send_and_local(move |rig| {
        let listener = TcpListener::try_from(net::TcpListener::bind(LOOPBACK).unwrap()).unwrap();
        let address = listener.local_addr().unwrap();
        rig.spawn(async move {
            let (mut stream, _) = listener.accept().await?;
            io::copy(stream.clone(), &mut stream).await
        });
        let client = rig.spawn(async move {
            let mut writer = TcpStream::connect(address).await?;
            let (mut reader, mut echo) = (writer.clone(), vec![0; sent.len()]);
            try_join(writer.write_all(sent), reader.read_exact(&mut echo)).await?;
            io::Result::Ok(echo)
        });
        assert!(rig.block_on(client).unwrap().unwrap() == sent);
    });
}

#[test]
fn a_datagram_is_answered_from_a_frame() {
    for_send_and_local(|rig| {
        let [server, client] = [(); 2].map(|()| net::UdpSocket::bind(LOOPBACK).unwrap());
        client.connect(server.local_addr().unwrap()).unwrap();
        let server = UdpSocket::try_from(server).unwrap();
        let task = rig.spawn(async move {
            let mut number = [0];
            let (_, sender) = server.recv_from(&mut number).await.unwrap();
            next_frame().await;
            server.send_to(&[number[0] + 1], sender).await.unwrap();
        });
        rig.step();
        client.send(&[41]).unwrap();
        rig.finish(task).unwrap();
        let mut reply = [0; 2];
        assert_eq!((client.recv(&mut reply).unwrap(), reply[0]), (1, 42));
    });
}

#[test]
fn a_silent_socket_holds_no_frame_and_times_out_in_game_time() {
    for_send_and_local(|rig| {
        let (stream, _peer) = connection();
        let task = rig.spawn(within(3 * DT, read_byte(stream)));
        rig.steps(2);
        assert!(!task.is_finished());
        rig.step();
        assert_eq!(outcome(task).unwrap(), None);
    });
}

#[test]
fn data_wakes_a_sleeping_host() {
    at_each_worker_count(|workers| {
        let (wake, wakes) = mpsc::channel();
        let builder = Executor::builder().workers(workers).on_wake(move || _ = wake.send(()));
        let (mut exec, (stream, mut peer)) = (builder.build().unwrap(), connection());
        let task = exec.spawn_local(read_byte(stream));
        exec.pump(&mut ());
        wakes.try_iter().for_each(drop);
        peer.write_all(&[7]).unwrap();
        while !task.is_finished() {
            wakes.recv().unwrap();
            exec.pump(&mut ());
        }
        assert_eq!(outcome(task).unwrap(), 7);
    });
}

#[test]
fn data_that_arrives_during_a_pause_is_read_after_it() {
    for_send_and_local(|rig| {
        let (group, (stream, mut peer)) = (rig.new_group(), connection());
        let task = rig.spawn_in(&group, read_byte(stream));
        rig.step();
        group.pause();
        peer.write_all(&[7]).unwrap();
        rig.steps(3);
        assert!(!task.is_finished());
        group.resume();
        assert_eq!(rig.finish(task).unwrap(), 7);
    });
}

#[test]
fn an_abort_and_a_shutdown_close_the_tasks_socket() {
    for_send_and_local(|rig| {
        let [(aborted, mut first), (_, mut second)] =
            [connection(), connection()].map(|(stream, peer)| (rig.spawn(read_byte(stream)), peer));
        rig.step();
        aborted.abort();
        assert!(rig.finish(aborted).unwrap_err().is_cancelled());
        assert_eq!(first.read(&mut [0]).unwrap(), 0);
        rig.shutdown(&mut (), Duration::ZERO);
        assert_eq!(second.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn a_checkpoint_lets_frames_pass_a_socket_that_is_always_ready() {
    for_send_and_local(|rig| {
        let (socket, sent) = (net::UdpSocket::bind(LOOPBACK).unwrap(), Counter::new());
        socket.connect(socket.local_addr().unwrap()).unwrap();
        let (socket, count) = (UdpSocket::try_from(socket).unwrap(), sent.clone());
        rig.spawn(async move {
            loop {
                socket.send(&[0]).await.unwrap();
                count.bump();
                checkpoint().await;
            }
        });
        let frames = rig.spawn(wait_frames(3));
        rig.finish(frames).unwrap();
        rig.step_until(|| sent.get() > 100);
    });
}
