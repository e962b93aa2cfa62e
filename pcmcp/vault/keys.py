"""All encryption and keyed hashing.

The master key seals secrets, and a random root key. The root key never changes, so that what is derived
from it (the audit chain, digests, held calls) outlives a rotation of the master key.
"""

import base64
import contextlib
import hashlib
import hmac
import secrets
from collections.abc import Callable

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.store import Db, Store, set_setting, setting, touch
from pcmcp.vault.keeping import KeyKeeper, Place, described


class Keys:
    place: Place

    def __init__(self, db: Db, home: Home) -> None:
        self._keeper = KeyKeeper(home.key, _required(db, "account").decode())
        self._root = self._unlock(db)
        self._notes = Fernet(base64.urlsafe_b64encode(self._derived("notes")))

    @classmethod
    async def open(cls, store: Store, home: Home, on_first_use: Callable[[Db, "Keys"], None]) -> "Keys":
        def create(db: Db) -> Keys:
            if setting(db, "root_key") is not None:  # another process got here first
                return cls(db, home)
            keeper = KeyKeeper(home.key, f"home-{secrets.token_hex(8)}")
            found = keeper.find(keychain=False)
            if not found and db.is_shared:  # every replica needs it, so it cannot be in one machine's keychain
                keeper.keep("key file", Fernet.generate_key().decode())
                found = keeper.find(keychain=False)
            found = found or keeper.keep_first(Fernet.generate_key().decode())
            set_setting(db, "account", keeper.account.encode())
            set_setting(db, "root_key", _parsed(*found).encrypt(secrets.token_bytes(32)))
            keys = cls(db, home)
            on_first_use(db, keys)
            return keys

        while sealed_root := await store.read(lambda db: setting(db, "root_key")):
            try:
                return await store.read(lambda db: cls(db, home))
            except PcmcpError:
                # Otherwise a rotation overtook this snapshot, and the key that fitted it is gone.
                if await store.read(lambda db: setting(db, "root_key")) == sealed_root:
                    raise
        return await store.write(create)

    @property
    def masters(self) -> list[str]:
        """The master keys themselves, to be kept out of results like any secret."""
        return [key.strip() for key in self._kept.split(",")]

    def signer(self, purpose: str) -> Callable[[bytes], bytes]:
        """A keyed hash whose outputs are of no use for any other purpose."""
        keyed = hashlib.blake2b(key=self._derived(purpose), digest_size=32)

        def sign(data: bytes) -> bytes:
            state = keyed.copy()
            state.update(data)
            return state.digest()

        return sign

    def seal_secret(self, db: Db, value: str) -> bytes:
        self._follow_rotation(db)
        return self._master.encrypt(value.encode())

    def unseal_secret(self, db: Db, name: str, sealed: bytes) -> str:
        self._follow_rotation(db)
        with contextlib.suppress(InvalidToken):
            return self._master.decrypt(sealed).decode()
        self._unlock(db)  # a rotation that was cut short leaves a newer key, which other processes seal with
        try:
            return self._master.decrypt(sealed).decode()
        except InvalidToken:
            raise PcmcpError(
                f"The secret {name} is damaged, or needs a key that this process lacks. Restart with the present "
                "key, or else delete the secret and set it again."
            ) from None

    def seal_note(self, data: bytes) -> bytes:
        return self._notes.encrypt(data)

    def unseal_note(self, sealed: bytes) -> bytes:
        try:
            return self._notes.decrypt(sealed)
        except InvalidToken:
            raise PcmcpError("A sealed record in the store has been altered. Run: pcmcp audit verify") from None

    async def rotate(self, store: Store, record: Callable[[Db], object]) -> None:
        """Seal everything under a new master key. Both are kept until that is committed, so a crash loses nothing."""

        def reseal(db: Db) -> str:
            self._unlock(db)
            if self.place != "PCMCP_KEY":
                self._keeper.keep(self.place, f"{Fernet.generate_key().decode()},{self._kept}")
                self._unlock(db)
            elif "," not in self._kept:
                raise PcmcpError(
                    "The key comes from PCMCP_KEY, which only you can change. Set it to NEW,OLD (a new Fernet key, a "
                    "comma and the present one), run this again, and then set it to NEW."
                )
            for name, version, sealed in list(db.execute("SELECT name, version, sealed FROM secrets")):
                resealed = self.seal_secret(db, self.unseal_secret(db, name, sealed))
                db.execute("UPDATE secrets SET sealed = ? WHERE name = ? AND version = ?", (resealed, name, version))
            set_setting(db, "root_key", self._master.encrypt(self._root))
            touch(db, "secrets")
            record(db)
            return self._kept

        def forget_old(db: Db) -> None:
            self._unlock(db)
            if self.place != "PCMCP_KEY" and self._kept == both:  # else a later rotation is under way, and will
                self._keeper.keep(self.place, both.partition(",")[0])

        both = await store.write(reseal)
        await store.write(forget_old)

    def _unlock(self, db: Db) -> bytes:
        if (found := self._keeper.find()) is None:
            raise PcmcpError(
                f"The vault's key is missing: PCMCP_KEY is not set, there is no {self._keeper.file}, and the keychain "
                "is locked or does not have it. Restore one of them. Nothing was changed."
            )
        master, sealed_root = _parsed(*found), _required(db, "root_key")
        try:
            root = master.decrypt(sealed_root)
        except InvalidToken:
            raise PcmcpError(
                f"The key from {described(found[0])} is the wrong key for this home. Restore the one that it was made "
                "with. Nothing was changed."
            ) from None
        (self.place, self._kept), self._master, self._sealed_root = found, master, sealed_root
        return root

    def _follow_rotation(self, db: Db) -> None:
        if setting(db, "root_key") != self._sealed_root:
            self._unlock(db)

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._root, purpose.encode(), "sha256")


def _parsed(place: Place, keys: str) -> MultiFernet:
    try:
        return MultiFernet([Fernet(key.strip()) for key in keys.split(",")])
    except ValueError:
        raise PcmcpError(f"The key from {described(place)} is not a Fernet key: 32 bytes in URL-safe base64.") from None


def _required(db: Db, name: str) -> bytes:
    if (value := setting(db, name)) is None:
        raise PcmcpError(f"The store has lost its {name}. Restore it from a backup.")
    return value
