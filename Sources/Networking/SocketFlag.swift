/// Linux's flags for `send`, `recv` and `shutdown`. Swift finds the `MSG_` and `SHUT_` names only some of the time
/// once several C libraries include the header that declares them.
enum SocketFlag {
    static let peek: Int32 = 0x2
    static let dontWait: Int32 = 0x40
    static let noSignal: Int32 = 0x4000
    static let bothWays: Int32 = 2
}
