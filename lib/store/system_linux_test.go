package store

import "testing"

func TestNetworkFileSystemsAreTold(t *testing.T) {
	const ext4, overlay, nfs, cifs = 0xef53, 0x794c7630, 0x6969, 0xff534d42
	if networkKind(ext4)+networkKind(overlay) != "" || networkKind(nfs) != "NFS" || networkKind(cifs) != "SMB" {
		t.Error("wrong kind")
	}
	const mounts = `25 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw
90 25 0:51 / /home/me/far\040away rw,nosuid shared:7 - fuse.sshfs me@host:/ rw,user_id=1000
91 25 0:52 / /home/me/vault rw,nosuid - fuse.gocryptfs /vault rw,user_id=1000
`
	for device, want := range map[string]string{"254:0": "", "0:51": "sshfs", "0:52": "", "0:5": ""} {
		if got := networkFUSEKind(mounts, device); got != want {
			t.Errorf("device %s is %q, want %q", device, got, want)
		}
	}
}
