# rockpkg's .sources files end with their keys. Give those of this repository the new ones.
for file in /etc/apt/sources.list.d/*.sources; do
    grep -qs {{ ("^# Written by rockpkg. Save it as /etc/apt/sources.list.d/" ~ name ~ "-") | sh }} "$file" || continue
    grep -qxF {{ (" " ~ first_key_line) | sh }} "$file" || continue
    {
        sed '/^Signed-By:$/q' "$file"
        sed 's/^$/./; s/^/ /' {{ key_file | sh }}
    } >"$file.dpkg-tmp"
    chmod 644 "$file.dpkg-tmp"
    mv "$file.dpkg-tmp" "$file"
done
