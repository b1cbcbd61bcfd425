"""What any command needs: errors, safe files, pretrained models, threads, batches and progress."""
