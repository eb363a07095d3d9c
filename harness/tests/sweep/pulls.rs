//! What Docker is asked to pull, and as whom. A relay in front of the real daemon answers the pulls.

use std::{
    fs,
    io::{self, Read, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    path::Path,
    process::Command,
    sync::mpsc::{Receiver, channel},
    thread,
};

use crate::common::{Ended, Sweep, succeeds};

/// Refuses each pull as a registry with no image for this machine does, and hands over its request.
fn relay(socket: &Path) -> Receiver<String> {
    let (listener, (seen, pulls)) = (UnixListener::bind(socket).unwrap(), channel());
    let serve = move |mut client: UnixStream| -> io::Result<()> {
        let mut daemon = UnixStream::connect(crate::common::engines::docker_socket())?;
        let (mut from, mut to) = (daemon.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut buffer = [0; 65536];
        while let length @ 1.. = client.read(&mut buffer)? {
            let text = String::from_utf8_lossy(&buffer[..length]);
            if text.starts_with("POST ") && text.contains("fromImage=made-up") {
                seen.send(text.into_owned()).unwrap();
                let body =
                    r#"{"message":"no matching manifest at https://made-up.invalid/v2/?token=s3cret"}"#;
                write!(client, "HTTP/1.1 404 Not Found\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
            } else {
                daemon.write_all(&buffer[..length])?;
            }
        }
        Ok(())
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(client));
        }
    });
    pulls
}

#[test(needs = [DOCKER])]
fn a_pull_brings_the_login_of_a_credential_store_and_never_asks_for_another_platform() {
    let folder = tempfile::tempdir().unwrap();
    let (socket, helper) = (folder.path().join("socket"), folder.path().join("docker-credential-made-up"));
    let pulls = relay(&socket);
    // A store knows Docker Hub only by the key that `docker login` gave it.
    let script = "#!/bin/sh\ntest \"$(cat)\" = https://index.docker.io/v1/ && echo '{\"Username\":\"made-up\",\"Secret\":\"b\"}'\n";
    fs::write(&helper, script).unwrap();
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("config.json"), r#"{"credsStore": "made-up"}"#).unwrap();
    let sweep = Sweep::new()
        .env("DOCKER_HOST", format!("unix://{}", socket.display()))
        .env("DOCKER_CONFIG", folder.path())
        .env("PATH", format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()));
    sweep
        .run("--image made-up/image:1 --case cublas-load --device none --engine docker")
        .exits(3)
        .says("no matching");
    let pulls = Vec::from_iter(pulls.try_iter());
    assert!(!pulls.is_empty());
    for request in pulls {
        // `{"username":"made-up"`, in Base64.
        assert!(request.contains("eyJ1c2VybmFtZSI6Im1hZGUtdXAi") && !request.contains("amd64"), "{request}");
    }
    assert!(!fs::read_to_string(sweep.out.join("records.jsonl")).unwrap().contains("s3cret"));
}

#[test(needs = [PODMAN])]
fn an_image_for_another_processor_is_named_as_such() {
    let (sweep, image) = (Sweep::new(), format!("localhost/cusweep-test-foreign:{}", std::process::id()));
    tar::Builder::new(fs::File::create(sweep.path("image.tar")).unwrap()).append_dir("etc", "/etc").unwrap();
    Ended::of(
        Command::new("podman").args(["import", "--arch=s390x"]).arg(sweep.path("image.tar")).arg(&image),
    )
    .exits(0);
    let ended =
        sweep.run(&format!("--image {image} --case cublas-load --device none --offline --engine podman"));
    succeeds(&format!("podman rmi {image}"));
    ended.exits(3).says("is built for s390x");
}
