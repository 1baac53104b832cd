//! An upstream with modules, advisories and groups, which createrepo_c and modifyrepo_c make.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::harness::{Foreign, Repo, Run, shared, tree};
use crate::mirror::foreign_repo::ForeignRepo;

macro_rules! require_upstream {
    ($($more:expr),*) => {
        $crate::harness::require!("gpg", "rpmbuild", "createrepo_c", "modifyrepo_c" $(, $more)*)
    };
}
pub(super) use require_upstream;

/// `node-docs` is only in the older stream, and needs its exact `node`.
const PACKAGES: [(&str, &str, &str); 11] = [
    ("node", "10-1", "ModularityLabel: node:10:1:c"),
    ("node-docs", "10-1", "ModularityLabel: node:10:1:c\nRequires: node = 10-1"),
    ("node", "1:18-1", "ModularityLabel: node:18:1:c"),
    ("ssl", "3.10-1", "ModularityLabel: ssl:3.10:1:c"),
    ("ssl", "3.1-1", "ModularityLabel: ssl:3.1:1:c"),
    ("db", "1-1", "ModularityLabel: db:1:1:c"),
    ("app", "1-1", "Requires: node"),
    ("tool", "1-1", ""),
    ("tool", "2-1", ""),
    ("extra", "1-1", ""),
    ("other", "1-1", ""),
];

pub fn rpm(file: &str) -> PathBuf {
    let make = |folder: &Path| {
        for (name, version, fields) in PACKAGES {
            Foreign::new(name, version).with(fields).rpm(folder);
        }
    };
    shared("mirror-modular-rpms", make).join(file)
}

pub fn module(name: &str, stream: &str, requires: &str, artifacts: &str) -> String {
    format!(
        "---\ndocument: modulemd\nversion: 2\ndata:\n  name: {name}\n  stream: {stream}\n  version: 1\n  context: c\n  \
         arch: x86_64\n  summary: Stream {stream}\n  description: |\n    Not the end:\n    ...\n    --- nor a start\n  \
         license:\n    module: [MIT]\n  dependencies:\n  - requires: {{{requires}}}\n  profiles:\n    common:\n      \
         rpms: [{name}]\n  artifacts:\n    rpms: [{artifacts}]\n...\n"
    )
}

pub fn defaults(name: &str, stream: &str, modified: u32) -> String {
    format!(
        "---\ndocument: modulemd-defaults\nversion: 1\ndata:\n  module: {name}\n  modified: {modified}\n  \
         stream: {stream}\n  profiles:\n    {stream}: [common]\n"
    )
}

pub fn modules() -> String {
    let obsoletes = |name: &str, stream: &str| {
        format!(
            "---\ndocument: modulemd-obsoletes\nversion: 1\ndata:\n  modified: 2026-01-01T00:00Z\n  module: {name}\n  \
             stream: \"{stream}\"\n  message: {name} has ended\n"
        )
    };
    [
        module("node", "10", "", "'node-0:10-1.x86_64', 'node-docs-0:10-1.x86_64', 'node-0:10-1.src'"),
        module("node", "18", "ssl: [3.10], empty: [-old]", "'node-1:18-1.x86_64'"),
        module("ssl", "3.10", "", "'ssl-0:3.10-1.x86_64'"),
        module("ssl", "3.1", "", "'ssl-0:3.1-1.x86_64'"),
        module("empty", "new", "", ""),
        module("empty", "old", "", ""),
        module("db", "1", "", "'db-0:1-1.x86_64'"),
        defaults("node", "10", 1),
        defaults("db", "1", 1),
        obsoletes("node", "10"),
        obsoletes("db", "1"),
    ]
    .concat()
}

/// `packages` holds `name=version` for each. `lead` comes before them in their collection.
pub fn advisory(id: &str, lead: &str, packages: &str) -> String {
    let package = |package: &str| {
        let (name, version) = package.split_once('=').unwrap();
        format!(
            "<package name='{name}' epoch='0' version='{version}' release='1' arch='x86_64'>\
             <filename>{name}-{version}-1.x86_64.rpm</filename></package>"
        )
    };
    format!(
        "<update from='a&quot;b' status='stable' type='security' version='1'><id>{id}</id>\
         <title>&lt;/title&gt; &amp; <![CDATA[<é>]]></title><severity>Important</severity>\
         <issued date='2026-01-01 00:00:00'/><description>Flaw</description>\
         <references><reference type='cve' id='CVE-{id}' href='file:///cve?a&amp;b' title='CVE'/></references>\
         <pkglist><collection short='c'><name>c</name>{lead}{}</collection></pkglist></update>",
        packages.split(' ').map(package).collect::<String>()
    )
}

pub fn advisories() -> String {
    let of = |name, stream| format!("<module name='{name}' stream='{stream}' version='1' context='c' arch='x86_64'/>");
    [
        advisory("SA-TOOL", "", "tool=2 other=1"),
        advisory("SA-EARLIER", "", "tool=1.5"),
        advisory("SA-LATER", "", "tool=3"),
        advisory("SA-EXTRA", "", "extra=1"),
        advisory("SA-OTHER", "", "other=1"),
        advisory("SA-NODE", &of("node", "10"), "node=10"),
        advisory("SA-GONE", &of("node", "8"), "node=8"),
    ]
    .concat()
}

pub fn group(id: &str, packages: &str) -> String {
    let packages = packages.split(' ').map(|name| format!("<packagereq type='mandatory'>{name}</packagereq>"));
    format!(
        "<group><id>{id}</id><name>The {id} &amp; co</name><name xml:lang='de'>Die {id}</name><description/>\
         <default>false</default><uservisible>true</uservisible><packagelist>{}</packagelist></group>",
        packages.collect::<String>()
    )
}

pub fn groups() -> String {
    let environment = |id: &str, needed: &str| {
        format!(
            "<environment><id>{id}</id><name>{id}</name><description>All</description><grouplist>{needed}\
             <groupid>rest</groupid></grouplist><optionlist><groupid>rest</groupid></optionlist></environment>"
        )
    };
    let environments = environment("desk", "<groupid>tools</groupid>") + &environment("attic", "");
    [group("tools", "tool extra other"), group("rest", "other db"), environments].concat()
}

pub struct Upstream(pub ForeignRepo);

impl Upstream {
    /// With the rpms that match a glob, and no metadata yet.
    pub fn of(pattern: &str) -> Self {
        let foreign = ForeignRepo::new();
        fs_err::create_dir(foreign.public()).unwrap();
        for file in tree::find(&rpm(""), pattern) {
            fs_err::copy(&file, foreign.public().join(file.file_name().unwrap())).unwrap();
        }
        Self(foreign)
    }

    pub fn whole() -> Self {
        let upstream = Self::of("*.rpm");
        upstream.publish(&modules(), &advisories(), &groups());
        upstream
    }

    pub fn publish(&self, modules: &str, advisories: &str, groups: &str) {
        self.0.0.file("m.yaml", modules).file("u.xml", format!("<updates>{advisories}</updates>")).file("odd", "odd");
        self.0.0.file("comps.xml", format!("<?xml version='1.0' encoding='UTF-8'?><comps>{groups}</comps>"));
        let script = r#"
            rm -rf public/repodata
            createrepo_c --quiet --database --groupfile "$PWD/comps.xml" public
            for pair in modules=m.yaml updateinfo=u.xml productid=odd appdata=odd; do
                modifyrepo_c --mdtype "${pair%=*}" "${pair#*=}" public/repodata
            done"#;
        self.0.sh(script, &[]);
        self.0.sign_repomd();
    }

    /// Mirrors a part into the repository.
    pub fn mirror(&self, part: &Repo, words: &str) -> Run {
        let (url, key) = (self.0.public(), self.0.0.path("key.asc"));
        let distro = if words.contains("--distro") { "" } else { "--distro rhel9" };
        part.rockpkg(&format!("mirror {} --trust {} {words} {distro}", url.display(), key.display()))
    }
}

/// The text of the index of this type that a publication's clients on rhel9 get. It is empty if there is none.
pub fn served(out: &Path, publication: &str, kind: &str) -> String {
    let (folder, mut text) = (out.join(publication).join("rhel9/x86_64"), String::new());
    let repomd = fs_err::read_to_string(folder.join("repodata/repomd.xml")).unwrap();
    if let Some((_, data)) = repomd.split_once(&format!("<data type=\"{kind}\">")) {
        let href = data.split_once("href=\"").unwrap().1.split('"').next().unwrap();
        flate2::read::GzDecoder::new(fs_err::File::open(folder.join(href)).unwrap()).read_to_string(&mut text).unwrap();
    }
    text
}

pub fn all_served(out: &Path, publication: &str) -> [String; 3] {
    ["modules", "updateinfo", "group_gz"].map(|kind| served(out, publication, kind))
}

/// The module streams, then the ids of the advisories, then those of the groups and environments.
pub fn ids(out: &Path, publication: &str) -> String {
    let [modules, advisories, groups] = all_served(out, publication);
    let streams = modules.split("\n  name: ").skip(1).map(|rest| rest.replace("\n  stream: ", ":"));
    let xml = advisories + &groups;
    let rests = streams.chain(xml.split("<id>").skip(1).map(String::from));
    Vec::from_iter(rests.map(|rest| rest.split(['\n', '<']).next().unwrap().to_owned())).join(" ")
}
