# An MCP server that keeps its records in the folder $1. It dies of `server/discover`, unless $2 names
# another reaction.
folder=$1
echo $$ >>"$folder/starts"
[ -e "$folder/broken" ] && exit 1
env >"$folder/env"
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
work() {
    touch "$folder/begun"
    until [ -e "$folder/may-finish" ]; do sleep 0.05; done
    echo "Nearly done"
    touch "$folder/finished"
}
while read -r line; do
    id=${line#*\"id\":}
    id=${id%%,*}
    case $line in
    *'"server/discover"'*)
        case $2 in
        ignores) ;;
        # A server of the newest version alone, which is slow to start.
        dawdles)
            touch "$folder/begun"
            until [ -e "$folder/may-finish" ]; do sleep 0.05; done
            answer '{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{},"ttlMs":0,"cacheScope":"private"}'
            ;;
        # Python's mcp 1.9 crashes, and lives on until its next line of input.
        lingers) read -r line; exit 1 ;;
        *) exit 1 ;;
        esac
        ;;
    *'"initialize"'*)
        [ "$2" = dawdles ] && exit 1
        answer '{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"s","version":"1"}}'
        ;;
    *'"tools/list"'*)
        [ -e "$folder/slow-list" ] && rm "$folder/slow-list" && work
        answer '{"tools":[{"name":"write","inputSchema":{"type":"object"}}]}'
        ;;
    *'"ping"'*) answer '{}' ;;
    *'"tools/call"'*)
        number=${line#*\"number\":}
        echo "${number%%[!0-9]*}" >>"$folder/writes"
        case $line in
        *'"die"'*) exit 1 ;;
        *'"ignore"'*) continue ;;
        *'"hang"'*) while read -r line; do :; done; exit ;;
        *'"quote"'*) printf '{'; cat "$folder/members"; printf ',"jsonrpc":"2.0","id":%s}\n' "$id"; continue ;;
        *'"work"'*) work ;;
        *'"announce"'*) echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}' ;;
        *'"linger"'*) sleep 1000 & echo $! >"$folder/lingering" ;;
        esac
        answer '{"content":[]}'
        ;;
    esac
done
