//! Times a command, and delivers its metrics however it ends.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::forecast::Answer;
use crate::report::View;
use crate::report::metrics::{Ending, Metrics};
use crate::sink::metrics::{Pushgateway, write_file};
use crate::system::clock;
use crate::system::http::Settings;

/// The first three fields are the flags of those names; `cli::flags` describes them.
#[derive(Default)]
pub struct MetricsRequest {
    pub file: Option<PathBuf>,
    pub gateway: Option<Pushgateway>,
    pub name: Option<String>,
    /// This and the next are the group in the gateway.
    pub command: &'static str,
    pub instance: String,
    pub timeout: Duration,
}

pub struct Recorder {
    request: MetricsRequest,
    metrics: Metrics,
    started: Instant,
}

impl Recorder {
    pub fn start(request: MetricsRequest) -> Self {
        Self {
            metrics: Metrics::named(request.name.clone()),
            started: Instant::now(),
            request,
        }
    }

    pub fn record_plans(&mut self, view: &View) {
        if self.request.file.is_some() || self.request.gateway.is_some() {
            self.metrics.add_plans(view);
        }
    }

    pub fn record_forecasts(&mut self, answers: &[Answer]) {
        self.metrics.add_forecasts(answers);
    }

    /// A file that cannot be written does not keep the gateway from being told.
    pub fn finish(self, is_success: bool) -> Result<()> {
        let Self {
            request,
            metrics,
            started,
        } = self;
        let ending = Ending {
            at: clock::unix_seconds(),
            seconds: started.elapsed().as_secs_f64(),
            is_success,
        };
        let written = request
            .file
            .map_or(Ok(()), |path| write_file(&path, &metrics, &ending));

        let mut group = vec![
            ("command", request.command),
            ("instance", &request.instance),
        ];
        group.extend(request.name.as_deref().map(|it| ("name", it)));
        let settings = Settings {
            ca_file: None,
            timeout: request.timeout,
        };
        request
            .gateway
            .map_or(Ok(()), |it| it.push(&group, &metrics, &ending, settings))
            .and(written)
    }
}
