//! An install or an uninstall for several hosts. One that fails does not stop the others.

use serde::Serialize;

use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::host::{self, Host};
use crate::install::{Report, Request};
use crate::text;

#[derive(Serialize)]
pub struct Outcomes<'a> {
    hosts: Vec<Report>,
    failed: Vec<Failure>,
    /// The hosts whose client is not on this machine.
    absent: Vec<&'static str>,
    /// One for each report.
    #[serde(skip)]
    requests: Vec<Request<'a>>,
}

#[derive(Serialize)]
struct Failure {
    host: &'static str,
    cause: String,
}

pub fn none_found() -> Error {
    let clients: Vec<_> = host::ALL.iter().map(|host| host.setup().client).collect();
    Error::invalid(
        format!("found no agent on this machine ({})", clients.join(", ")),
        "Install one first, or name it with --host.",
    )
}

impl<'a> Outcomes<'a> {
    pub fn of(
        hosts: &[&'static dyn Host],
        request: &Request<'a>,
        env: &Environment,
        work: fn(&Request, &Environment) -> Result<Report>,
    ) -> Self {
        let mut outcomes = Self {
            hosts: Vec::new(),
            failed: Vec::new(),
            absent: Vec::new(),
            requests: Vec::new(),
        };
        for &host in hosts {
            let request = request.for_host(host, env);
            match work(&request, env) {
                Ok(report) => {
                    outcomes.hosts.push(report);
                    outcomes.requests.push(request);
                }
                Err(error) => outcomes.failed.push(Failure {
                    host: host.profile().name,
                    cause: format!("{error}. {}", error.hint()),
                }),
            }
        }
        outcomes
    }

    pub fn name_the_absent(&mut self) {
        let tried: Vec<_> = self
            .hosts
            .iter()
            .map(|it| it.host)
            .chain(self.failed.iter().map(|it| it.host))
            .collect();
        let names = host::ALL.iter().map(|host| host.profile().name);
        self.absent = names.filter(|name| !tried.contains(name)).collect();
    }

    pub fn describe(&self, one: impl Fn(&Report, &Request) -> String) -> String {
        let mut parts: Vec<_> = self
            .hosts
            .iter()
            .zip(&self.requests)
            .map(|(report, request)| one(report, request))
            .collect();
        for Failure { host, cause } in &self.failed {
            parts.push(format!("Failed for {host}: {}", text::one_line(cause)));
        }
        if !self.absent.is_empty() {
            parts.push(format!("Not on this machine: {}.", self.absent.join(", ")));
        }
        parts.join("\n\n")
    }

    pub fn have_all_failed(&self) -> bool {
        self.hosts.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        if self.failed.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = self.failed.iter().map(|failure| failure.host).collect();
        Err(Error::invalid(
            format!("it failed for {}", names.join(", ")),
            "The report names each cause. Any other agent is done.",
        ))
    }
}
