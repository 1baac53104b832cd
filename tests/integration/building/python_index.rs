//! A Python package index on loopback.

use crate::harness::{Execute, Run, Server, Workspace, scratch, sh, tree, write};

pub struct Index {
    site: Workspace,
    server: Server,
}

impl Index {
    pub fn start() -> Self {
        let site = Workspace::empty();
        Self { server: Server::start(site.root()), site }
    }

    /// Publishes a wheel of one module, with more lines of metadata. Returns its checksum.
    pub fn wheel(&self, name: &str, version: &str, metadata: &str, code: &str) -> String {
        let (folder, file) = (scratch(), format!("{name}-{version}-py3-none-any.whl"));
        let about = folder.path().join(format!("{name}-{version}.dist-info"));
        write(folder.path().join(format!("{name}.py")), code);
        write(about.join("METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n"));
        write(about.join("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        write(about.join("RECORD"), "");
        sh("/usr/bin/python3 -m zipfile -c \"$1\" *").arg(self.site.path(&file)).current_dir(folder.path()).run().ok();
        let (sha256, page) = (tree::sha256(&self.site.path(&file)), format!("simple/{name}/index.html"));
        let links = fs_err::read_to_string(self.site.path(&page)).unwrap_or_default();
        self.site.file(page, format!("{links}<a href=\"../../{file}#sha256={sha256}\">{file}</a>\n"));
        sha256
    }

    /// Builds with the distro's Python, and with this as pip's index.
    pub fn build(&self, workspace: &Workspace) -> Run {
        let index = format!("{}/simple", self.server.url());
        workspace
            .command()
            .args(["build", "--release", "next"])
            .env("PATH", "/usr/bin:/bin")
            .env("PIP_INDEX_URL", index)
            .run()
    }
}
