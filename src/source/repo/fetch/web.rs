//! A GET request, for what neither helm nor git can ask for.

use http::Response;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{Failure, Fetcher, Result};
use crate::system::http::{Settings, agent};
use crate::system::secrets::redact;

const MOST_BYTES: u64 = 64 << 20;
const MOST_REDIRECTS: usize = 10;

impl Fetcher {
    /// Follows redirects. Only the server that `url` names gets the `authorization` header.
    pub(super) fn get(
        &self,
        url: &str,
        authorization: Option<&SecretString>,
    ) -> Result<Response<Vec<u8>>> {
        let refused = |error: &dyn ToString| Failure::Refused(redact(&error.to_string()));
        let mut url = Url::parse(url).map_err(|error| refused(&error))?;
        let origin = url.origin();
        let settings = Settings {
            ca_file: None,
            timeout: self.timeout,
        };
        for _ in 0..MOST_REDIRECTS {
            let agent = agent(url.as_str(), settings).map_err(|error| refused(&error))?;
            let mut request = agent.get(url.as_str());
            if let Some(value) = authorization.filter(|_| url.origin() == origin) {
                request = request.header("Authorization", value.expose_secret());
            }
            let (head, mut body) = request.call().map_err(failure_of)?.into_parts();
            let location = head.headers.get("location");
            match location.and_then(|value| url.join(value.to_str().ok()?).ok()) {
                Some(next) if head.status.is_redirection() => {
                    self.hosts.check_referral(next.as_str())?;
                    url = next;
                }
                _ => {
                    let bytes = body.with_config().limit(MOST_BYTES).read_to_vec();
                    return Ok(Response::from_parts(head, bytes.map_err(failure_of)?));
                }
            }
        }
        Err(refused(&"it redirects too often"))
    }
}

pub fn body_of(response: Response<Vec<u8>>) -> Result<Vec<u8>> {
    let status = response.status();
    let reason = format!("the server answered {status}");
    match status.as_u16() {
        200..300 => Ok(response.into_body()),
        429 | 500.. => Err(Failure::Busy(reason)),
        _ => Err(Failure::Refused(reason)),
    }
}

fn failure_of(error: ureq::Error) -> Failure {
    let text = redact(&error.to_string());
    match error {
        ureq::Error::BodyExceedsLimit(_) => Failure::too_large(MOST_BYTES),
        ureq::Error::Timeout(_) => Failure::TimedOut(text),
        ureq::Error::Io(_) | ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
            Failure::Unreachable(text)
        }
        _ => Failure::Refused(text),
    }
}
