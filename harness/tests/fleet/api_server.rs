//! A real Kubernetes API server on this machine's loopback, with no node.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::project::Project;
use crate::common::packages::conda_prefix;
use crate::common::{Ended, wait_until};

pub(crate) struct ApiServer {
    home: Project,
    kubectl: PathBuf,
    port: u16,
    daemons: Vec<Child>,
}

impl ApiServer {
    /// Its namespace admits only pods that meet the `restricted` standard.
    pub(crate) fn start() -> Self {
        let [etcd, server, client] =
            ["etcd=3.4", "kubernetes-server=1.34", "kubernetes-client=1.34"].map(conda_prefix);
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [store, peer, port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let home = Project::new("");
        home.write("tokens.csv", "made-up,admin,admin,system:masters\n");
        home.shell("openssl genrsa -out accounts.key 2048");
        let (store, peer) = (format!("http://127.0.0.1:{store}"), format!("http://127.0.0.1:{peer}"));
        let of_etcd = format!(
            "--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer}"
        );
        let of_server = format!(
            "--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC \
             --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=made-up \
             --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key"
        );
        let daemons = [(etcd.join("bin/etcd"), of_etcd), (server.join("bin/kube-apiserver"), of_server)];
        let daemons = daemons.map(|(program, args)| {
            home.command(program)
                .args(args.split(' '))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        });
        let mut all = Self { kubectl: client.join("bin/kubectl"), home, port, daemons: daemons.into() };
        wait_until("the API server is ready", || {
            assert!(all.daemons.iter_mut().all(|it| it.try_wait().unwrap().is_none()), "a daemon has ended");
            all.ask("create namespace night").code == Some(0)
        });
        let rules = ["enforce", "warn"].map(|mode| format!("pod-security.kubernetes.io/{mode}=restricted"));
        all.ask(&format!("label namespace night {}", rules.join(" "))).exits(0);
        all
    }

    /// `kubectl`, to which a warning is an error.
    pub(crate) fn ask(&self, args: &str) -> Ended {
        let server = format!("--server=https://127.0.0.1:{}", self.port);
        let mut command = self.home.command(&self.kubectl);
        command.args([&server, "--token=made-up", "--insecure-skip-tls-verify", "--kubeconfig=/dev/null"]);
        Ended::of(
            command.args(["--cache-dir=kubectl", "-n=night", "--warnings-as-errors"]).args(args.split(' ')),
        )
    }

    pub(crate) fn apply(&self, manifests: &str) -> Ended {
        self.home.write("night.yml", manifests);
        self.ask("apply --validate=strict -f night.yml")
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}
