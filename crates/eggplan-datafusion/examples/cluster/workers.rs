//! Workers of `datafusion-distributed` on loopback, and a session that plans for them.

use std::net::{Ipv4Addr, SocketAddr};

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_distributed::{DistributedExt, SessionStateBuilderExt, Worker, WorkerResolver};
use tokio::task::JoinSet;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use url::Url;

/// Workers that know nothing of eggplan. They stop when this is dropped.
pub(crate) struct Workers {
    urls: Urls,
    _servers: JoinSet<Result<(), tonic::transport::Error>>,
}

#[derive(Clone)]
struct Urls(Vec<Url>);

impl WorkerResolver for Urls {
    fn get_urls(&self) -> Result<Vec<Url>> {
        Ok(self.0.clone())
    }
}

impl Workers {
    pub(crate) fn start(count: usize) -> Result<Self> {
        let (mut urls, mut servers) = (Vec::new(), JoinSet::new());
        for _ in 0..count {
            let incoming = TcpIncoming::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
            let url = Url::parse(&format!("http://{}", incoming.local_addr()?));
            urls.push(url.map_err(|error| DataFusionError::External(Box::new(error)))?);
            let server = Server::builder().add_service(Worker::default().into_worker_server());
            servers.spawn(server.serve_with_incoming(incoming));
        }
        Ok(Self { urls: Urls(urls), _servers: servers })
    }

    /// A session that spreads its work over the workers, however small the files are.
    pub(crate) fn session(&self) -> Result<SessionContext> {
        let state = SessionStateBuilder::new()
            .with_default_features()
            .with_config(SessionConfig::new().with_target_partitions(2))
            .with_distributed_worker_resolver(self.urls.clone())
            .with_distributed_planner()
            .with_distributed_broadcast_joins(true)?
            .with_distributed_file_scan_config_bytes_per_partition(1)?;
        Ok(SessionContext::from(state.build()))
    }
}
