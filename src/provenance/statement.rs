//! An in-toto statement of SLSA provenance, in a signed DSSE envelope.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::build::Inputs;
use crate::model::{Digest, Error, Result, Target};
use crate::sign::{Keyring, Signer};

pub const SBOM_ENDING: &str = ".spdx.json";

pub const STATEMENT_ENDING: &str = ".intoto.jsonl";

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

const PREDICATE_TYPE: &str = "https://slsa.dev/provenance/v1";

/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    pub subject: Vec<Subject>,
    predicate_type: String,
    predicate: serde_json::Value,
}

/// A file, by its path in a channel.
/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    pub digest: Sha256,
}

/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
pub struct Sha256 {
    pub sha256: Digest,
}

/// What the publisher asked for. A rebuild needs only this and the workspace, and must treat it as untrusted data.
/// Repositories store these field names.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Parameters {
    pub product: String,
    pub version: String,
    pub targets: BTreeSet<Target>,
    pub distros: Vec<String>,
    pub vars: BTreeMap<String, String>,
    /// The recipes' folder, relative to the workspace.
    pub recipes: Option<PathBuf>,
    pub source_date_epoch: Option<u32>,
    /// The recipes that were named, if that left others out.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub only: BTreeSet<String>,
}

/// DSSE, with an OpenPGP signature.
/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<EnvelopeSignature>,
}

/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
struct EnvelopeSignature {
    keyid: String,
    sig: String,
}

/// DSSE signs the payload together with its type.
fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len()).as_bytes(), payload].concat()
}

impl Statement {
    pub fn new(subject: Vec<Subject>, predicate: serde_json::Value) -> Self {
        Self { kind: STATEMENT_TYPE.into(), subject, predicate_type: PREDICATE_TYPE.into(), predicate }
    }

    pub fn seal(&self, signer: &Signer) -> Result<Vec<u8>> {
        let payload = serde_json::to_vec(self)?;
        let (packet, _) = signer.packet(&signed_bytes(&payload))?;
        let signature = EnvelopeSignature { keyid: signer.certificate.fingerprint(), sig: STANDARD.encode(packet) };
        let envelope = Envelope {
            payload_type: PAYLOAD_TYPE.into(),
            payload: STANDARD.encode(payload),
            signatures: vec![signature],
        };
        Ok([serde_json::to_vec(&envelope)?, b"\n".into()].concat())
    }

    /// Accepts a key that has since expired, because a statement is never signed again.
    pub fn open(sealed: &[u8], keys: &Keyring) -> Result<Self> {
        let envelope: Envelope = serde_json::from_slice(sealed)?;
        let decoded = |text: &String| STANDARD.decode(text).map_err(|error| Error::from_cause(&error));
        let payload = decoded(&envelope.payload)?;
        let signatures =
            envelope.signatures.iter().map(|signature| decoded(&signature.sig)).collect::<Result<Vec<_>>>()?;
        if envelope.payload_type != PAYLOAD_TYPE || !keys.once_verified(&signed_bytes(&payload), &signatures) {
            return Err(Error::job("no key of the repository has signed this statement"));
        }
        match serde_json::from_slice::<Self>(&payload)? {
            statement if statement.kind == STATEMENT_TYPE && statement.predicate_type == PREDICATE_TYPE => {
                Ok(statement)
            }
            _ => Err(Error::job("it is not a statement of SLSA provenance")),
        }
    }

    pub fn parameters(&self) -> Result<Parameters> {
        Ok(Parameters::deserialize(&self.predicate["buildDefinition"]["externalParameters"])?)
    }

    pub fn inputs_of(&self, task: &str) -> Option<Inputs> {
        Inputs::deserialize(&self.predicate["buildDefinition"]["internalParameters"]["tasks"][task]["inputs"]).ok()
    }
}
