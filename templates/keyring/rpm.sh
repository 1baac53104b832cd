# zypper runs this last, when rpm's database is free. Under dnf it is locked, but dnf fetches new keys itself.
rpm --import {{ key_file | sh }} </dev/null >/dev/null 2>&1 || :
